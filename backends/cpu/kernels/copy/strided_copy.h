// A copy between two strided arrays, planned once. Transposes, slices, broadcasts, reversals,
// padding and concatenation are all made of it.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_STRIDED_COPY_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_STRIDED_COPY_H_

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/cpu/kernels/copy/block_copy.h"
#include "xla_like/backends/cpu/kernels/workers.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::kernels {

class StridedCopy {
 public:
  StridedCopy() : StridedCopy(1, {0}, {0}, {0}) {}
  // Strides are in bytes.
  StridedCopy(int64_t width, DimSpan dims, DimSpan from_strides, DimSpan to_strides);

  // The two sides must not overlap.
  void Run(const std::byte* from, std::byte* to) const {
    if (dims_.size() == 2) return block_(from, to, dims_[0], dims_[1]);
    RunNested(from, to, dims_.data(), dims_.size());
  }
  void Run(const std::byte* from, std::byte* to, Workers* workers) const;

  // For a copy that was planned with one dimension, of a size over one: runs it with another size.
  void RunRow(const std::byte* from, std::byte* to, int64_t count) const {
    block_(from, to, dims_[0], {count, dims_[1].from_stride, dims_[1].to_stride});
  }

 private:
  using Dimensions = absl::InlinedVector<CopyDimension, 6>;

  void Simplify(DimSpan dims, DimSpan from_strides, DimSpan to_strides);
  void RunNested(const std::byte* from, std::byte* to, const CopyDimension* dims,
                 size_t rank) const;

  Dimensions dims_;  // At least two. The last two are the block's.
  BlockCopy block_;
  int64_t bytes_;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_STRIDED_COPY_H_
