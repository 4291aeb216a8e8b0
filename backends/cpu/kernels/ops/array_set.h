// The arrays that a variadic instruction treats alike: the same dimensions, but a type each.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_ARRAY_SET_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_ARRAY_SET_H_

#include <vector>

#include "xla_like/backends/cpu/kernels/copy/strided_copy.h"
#include "xla_like/backends/cpu/kernels/ops/scalar_function.h"
#include "xla_like/core/alignment.h"

namespace xla_like::kernels {

// A position in each array of a set: one of the kernel's lists of arrays, or parts of its scratch
// memory in which the arrays follow one another.
class Arrays {
 public:
  Arrays(const std::byte* const* list) : list_(list) {}
  // `capacity` is the number of elements that each array has room for.
  Arrays(std::byte* block, int64_t capacity) : block_(block), capacity_(capacity) {}

  Arrays operator+(int64_t elements) const {
    Arrays moved = *this;
    moved.position_ += elements;
    return moved;
  }

 private:
  friend class ArraySet;

  const std::byte* const* list_ = nullptr;
  std::byte* block_ = nullptr;
  int64_t capacity_ = 0;
  int64_t position_ = 0;
};

class ArraySet {
 public:
  using Copies = std::vector<StridedCopy>;

  ArraySet() = default;
  // With the types of the leaves of `shape`.
  explicit ArraySet(const Shape& shape);

  size_t size() const { return widths_.size(); }
  int64_t width(size_t array) const { return widths_[array]; }
  // Of a block with room for `capacity` elements of each.
  int64_t BlockBytes(int64_t capacity) const { return Rounded(capacity) * widths_before_.back(); }

  std::byte* Address(const Arrays& arrays, size_t array) const {
    std::byte* start = arrays.list_ != nullptr
                           ? const_cast<std::byte*>(arrays.list_[array])
                           : arrays.block_ + Rounded(arrays.capacity_) * widths_before_[array];
    return start + arrays.position_ * widths_[array];
  }

  // Strides are in elements.
  Copies PlanCopy(DimSpan dims, DimSpan from_strides, DimSpan to_strides) const;
  // From one value of each, to `count`.
  Copies PlanFill(int64_t count) const { return PlanCopy({count}, {0}, {1}); }
  // To dense arrays whose dimension i is dimension order[i] of `dims`.
  Copies PlanTranspose(DimSpan dims, DimSpan order) const;
  void Copy(const Copies& copies, const Arrays& from, const Arrays& to,
            Workers* workers = nullptr) const;

  // out = reducer(lhs..., rhs...), over `count` elements. `out` may be either of the others.
  void Combine(const ScalarFunction& reducer, const Arrays& lhs, const Arrays& rhs,
               const Arrays& out, int64_t count) const;

 private:
  static int64_t Rounded(int64_t capacity) { return RoundUp(capacity, kCacheLineBytes); }

  Dims widths_;
  Dims widths_before_ = {0};
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_ARRAY_SET_H_
