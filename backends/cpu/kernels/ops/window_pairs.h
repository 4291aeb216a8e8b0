// Gather and scatter both pair windows of an operand, at positions read from an array of indices,
// with the windows of a third array: the result of a gather, or the updates of a scatter.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_PAIRS_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_PAIRS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/ops/window_row.h"
#include "xla_like/hlo/attributes.h"

namespace xla_like::kernels {

// All offsets and strides are in elements.
class WindowPairs {
 public:
  WindowPairs() = default;
  WindowPairs(const IndexingDimensions& numbers, const Shape& operand, const Shape& indices,
              const Shape& other);

  int64_t size() const { return walk_.size(); }

  // Covers the pairs from `begin` to `end`, in order.
  void ForEachRow(const std::byte* indices, int64_t begin, int64_t end,
                  absl::FunctionRef<void(const WindowRow&)> visit) const;

  // Of one window.
  Dims dims, operand_strides, other_strides;
  // A window is made of runs of this length that are contiguous on both sides, at these offsets.
  int64_t run = 1;
  IndexWalk<2> runs;

 private:
  void FindRuns();

  ComponentAdder add_component_ = nullptr;
  int64_t index_width_ = 0;
  std::vector<IndexComponent> components_;
  IndexWalk<3> walk_;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_PAIRS_H_
