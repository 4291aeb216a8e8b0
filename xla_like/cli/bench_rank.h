// One rank's part in `bench`.

#ifndef XLA_LIKE_CLI_BENCH_RANK_H_
#define XLA_LIKE_CLI_BENCH_RANK_H_

#include <vector>

#include "xla_like/cli/bench_method.h"
#include "xla_like/cli/launcher.h"

namespace xla_like::bench {

struct Plan {
  struct Cell {
    Op op;
    int64_t bytes;
  };
  std::vector<Cell> cells;
  ElementType type = ElementType::kF32;
  ReductionKind reduction = ReductionKind::kSum;
  bool plain_buffers = false;
  int offset = 0;  // Elements by which the buffers are moved off their alignment.
  Settings settings;
};

// A measurement for each cell.
absl::StatusOr<std::vector<Measurement>> MeasureOnRank(const Plan& plan,
                                                       const LaunchedRank& context);

}  // namespace xla_like::bench

#endif  // XLA_LIKE_CLI_BENCH_RANK_H_
