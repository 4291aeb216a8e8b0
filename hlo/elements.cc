#include "xla_like/hlo/elements.h"

#include <algorithm>
#include <cstring>

namespace xla_like {

Dims MajorToMinor(const Shape& shape) {
  Dims order = shape.minor_to_major();
  std::ranges::reverse(order);
  return order;
}

void TransposeElements(const void* from, size_t width, DimSpan dims, DimSpan permutation,
                       void* to) {
  const Dims sizes = SelectDims(dims, permutation);
  const Dims strides = SelectDims(RowMajorStrides(dims), permutation);
  const int64_t count = Product(dims);
  Dims index(sizes.size());
  for (int64_t target = 0, source = 0; target < count; ++target) {
    std::memcpy(static_cast<std::byte*>(to) + target * width,
                static_cast<const std::byte*>(from) + source * width, width);
    for (int64_t d = std::ssize(sizes) - 1; d >= 0; index[d--] = 0) {
      source += strides[d];
      if (++index[d] < sizes[d]) break;
      source -= strides[d] * sizes[d];
    }
  }
}

}  // namespace xla_like
