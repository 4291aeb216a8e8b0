// The planner: a pure function from a problem and a number of ranks to a decomposition.

#ifndef XLA_LIKE_PROGRAMS_FFT_PLAN_H_
#define XLA_LIKE_PROGRAMS_FFT_PLAN_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/programs/fft/decomposition.h"
#include "xla_like/programs/fft/geometry.h"
#include "xla_like/programs/fft/problem.h"
#include "xla_like/programs/shard_layout.h"

namespace xla_like {

struct FftPlan {
  FftGeometry geometry;
  int ranks = 1;
  programs::Decomposition decomposition;
  std::string reason;  // Why this decomposition, and not another.
  // Their shards have the same number of bytes, so one buffer can be both. A transform's output has
  // the layout of its inverse's input.
  ShardLayout input, output;
};

absl::StatusOr<FftPlan> PlanFft(const FftProblem& problem, int ranks,
                                const FftOverrides& overrides = {});

}  // namespace xla_like

#endif  // XLA_LIKE_PROGRAMS_FFT_PLAN_H_
