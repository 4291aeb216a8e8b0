// Where the elements of dense, strided and padded arrays are.

#ifndef XLA_LIKE_BACKENDS_COMMON_ARRAY_LAYOUT_H_
#define XLA_LIKE_BACKENDS_COMMON_ARRAY_LAYOUT_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "xla_like/hlo/attributes.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::kernels {

// One list followed by another.
inline Dims JoinDims(DimSpan first, DimSpan second) {
  Dims joined(first.begin(), first.end());
  joined.insert(joined.end(), second.begin(), second.end());
  return joined;
}

// The strides in bytes of a dense row-major array.
Dims ByteStrides(DimSpan dims, int64_t width);
inline Dims ByteStrides(const Shape& shape) {
  return ByteStrides(shape.dims(), ByteWidth(shape.type()));
}

// The stride with which `dimensions` can be walked as one, if there is any.
std::optional<int64_t> JointStride(const Shape& shape, DimSpan dimensions);

// The last dimension with more than one element, if there is any.
int64_t InnermostDimension(const Shape& shape);

// The padding and base dilation of a window.
Padding PaddingOf(const Window& window);

// An error if padding makes an array too large to hold.
absl::Status CheckPaddedSize(DimSpan dims, const Padding& padding);

// Where padding puts an array with any strides in a dense one. Offsets and strides are in bytes.
struct PaddedLayout {
  PaddedLayout(int64_t width, DimSpan dims, DimSpan strides, const Padding& padding);

  Dims padded_dims;
  Dims kept;  // What negative padding leaves of the array.
  Dims to_strides;
  int64_t from_offset = 0, to_offset = 0;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ARRAY_LAYOUT_H_
