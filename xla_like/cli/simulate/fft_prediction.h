// `fft --machine`: predicts a transform in place of running it.

#ifndef XLA_LIKE_CLI_SIMULATE_FFT_PREDICTION_H_
#define XLA_LIKE_CLI_SIMULATE_FFT_PREDICTION_H_

#include "absl/status/statusor.h"
#include "xla_like/cli/simulate/machine_flags.h"
#include "xla_like/programs/fft/plan.h"

namespace xla_like::simulate {

// Also tries the same proportions at other sizes, to say from which on the ranks beat a single one.
absl::StatusOr<Findings> PredictFft(const FftPlan& plan, const FftOverrides& overrides,
                                    const MachineFlags& target);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_FFT_PREDICTION_H_
