// What readers and passes do to the elements of an array, with no device at hand.

#ifndef XLA_LIKE_HLO_ELEMENTS_H_
#define XLA_LIKE_HLO_ELEMENTS_H_

#include <cstddef>
#include <cstdint>

#include "xla_like/hlo/shape.h"

namespace xla_like {

// Keeps the bits that an integer `type` has, and extends them as its signedness says.
constexpr int64_t WrapInteger(ElementType type, uint64_t value) {
  const int spare = 64 - BitWidth(type);
  value <<= spare;
  return IsSigned(type) ? static_cast<int64_t>(value) >> spare
                        : static_cast<int64_t>(value >> spare);
}

// The dimensions of an array, in the order in which its layout nests them.
Dims MajorToMinor(const Shape& shape);

// Dimension `permutation[i]` of the row-major array `from`, of `dims`, becomes dimension i of `to`.
void TransposeElements(const void* from, size_t width, DimSpan dims, DimSpan permutation, void* to);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_ELEMENTS_H_
