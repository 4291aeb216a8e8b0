#include "xla_like/backends/cpu/kernels/copy/padded_copy.h"

namespace xla_like::kernels {

PaddedCopy::PaddedCopy(int64_t width, DimSpan dims, DimSpan strides, const Padding& padding) {
  const PaddedLayout layout(width, dims, strides, padding);
  padded_dims_ = layout.padded_dims;
  from_offset_ = layout.from_offset;
  to_offset_ = layout.to_offset;
  copy_ = StridedCopy(width, layout.kept, strides, layout.to_strides);
  if (layout.kept != padded_dims_) {
    fill_ =
        StridedCopy(width, padded_dims_, Dims(dims.size(), 0), ByteStrides(padded_dims_, width));
  }
}

}  // namespace xla_like::kernels
