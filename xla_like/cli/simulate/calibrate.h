// `simulate --calibrate`: measures the machine at hand.

#ifndef XLA_LIKE_CLI_SIMULATE_CALIBRATE_H_
#define XLA_LIKE_CLI_SIMULATE_CALIBRATE_H_

#include "absl/status/statusor.h"
#include "xla_like/cli/launcher.h"
#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulate {

// Runs the probes as `run` would, on all the ranks at once.
absl::StatusOr<simulator::Machine> Calibrate(const LaunchOptions& launch, int ranks);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_CALIBRATE_H_
