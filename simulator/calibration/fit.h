// Sets a machine's figures so that the model gives the probes' measured times.

#ifndef XLA_LIKE_SIMULATOR_CALIBRATION_FIT_H_
#define XLA_LIKE_SIMULATOR_CALIBRATION_FIT_H_

#include <span>

#include "absl/status/statusor.h"
#include "xla_like/simulator/calibration/probes.h"
#include "xla_like/simulator/prediction.h"

namespace xla_like::simulator {

struct MeasuredProbe {
  const Probe* probe;
  const runtime::Plan* plan;  // Of its module.
  double seconds;
};

absl::StatusOr<Machine> FitMachine(Machine machine, std::span<const MeasuredProbe> measured);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_CALIBRATION_FIT_H_
