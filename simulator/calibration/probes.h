// The small programs whose times give a machine's figures.

#ifndef XLA_LIKE_SIMULATOR_CALIBRATION_PROBES_H_
#define XLA_LIKE_SIMULATOR_CALIBRATION_PROBES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulator {

// What the system reports, as one rank's share.
struct Host {
  std::string backend;
  int ranks = 2;
  std::vector<int64_t> cache_bytes;  // From the first level out.
  int64_t memory_bytes = 0;
};

// A module whose time depends mostly on one figure.
struct Probe {
  enum class Figure : uint8_t { kRate, kSeconds, kCount };

  std::string hlo;
  std::function<void(Machine&, double)> set;
  Figure figure;
};

struct Calibration {
  Machine machine;  // With guesses for the figures.
  std::vector<Probe> probes;
};

Calibration PlanCalibration(const Host& host);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_CALIBRATION_PROBES_H_
