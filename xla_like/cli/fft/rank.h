// One launched rank's part in `fft`.

#ifndef XLA_LIKE_CLI_FFT_RANK_H_
#define XLA_LIKE_CLI_FFT_RANK_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/cli/launcher.h"
#include "xla_like/fft.h"
#include "xla_like/io/sharded_array.h"

namespace xla_like::fft_command {

struct Work {
  const DistributedFft* fft = nullptr;
  const ShardedArrayReader* input = nullptr;  // Null for random input.
  const File* output = nullptr;               // Begun, if the ranks are of one task.
  std::string job_output;                     // Its path, if they are of several.
  bool draws_spectrum = false;
  // On a GPU, timing each step would keep the exchange from overlapping the transforms.
  bool times_steps = true;
  const File* picture = nullptr;  // Rank 0 writes it.
  int num_repeats = 1;
  int progress_rank = -1;
};

// Over all ranks of the job. Times are in microseconds.
struct Measurements {
  static Measurements Unpack(absl::string_view bytes);

  // Of one execution, on its slowest rank.
  double median = 0, min = 0, max = 0;
  // Means over the ranks and the executions. Waiting for a peer counts as exchange.
  double compute = 0, exchange = 0;
  // These are the largest of any rank.
  double read = 0, write = 0;
  double peak_bytes = 0;
};

// Returns packed Measurements.
absl::StatusOr<std::string> RunRank(const Work& work, const LaunchedRank& context);

}  // namespace xla_like::fft_command

#endif  // XLA_LIKE_CLI_FFT_RANK_H_
