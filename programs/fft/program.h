// A planned transform as HLO: local transforms, layout operations and all-to-all.

#ifndef XLA_LIKE_PROGRAMS_FFT_PROGRAM_H_
#define XLA_LIKE_PROGRAMS_FFT_PROGRAM_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "xla_like/hlo/module.h"
#include "xla_like/programs/fft/plan.h"

namespace xla_like {

// Each rank is a replica. The parameter is its input shard, which may be donated, and the result is
// its output shard.
absl::StatusOr<std::unique_ptr<HloModule>> BuildFftModule(const FftPlan& plan);

struct FftTraffic {
  int exchanges = 0;
  int64_t bytes_per_rank = 0;  // What a rank sends to others, padding included.
};

// Of a module that BuildFftModule has returned.
FftTraffic TrafficOf(const HloModule& module);

}  // namespace xla_like

#endif  // XLA_LIKE_PROGRAMS_FFT_PROGRAM_H_
