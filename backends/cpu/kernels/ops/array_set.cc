#include "xla_like/backends/cpu/kernels/ops/array_set.h"

namespace xla_like::kernels {

ArraySet::ArraySet(const Shape& shape) {
  for (const Shape& leaf : shape.Leaves()) {
    widths_.push_back(ByteWidth(leaf.type()));
    widths_before_.push_back(widths_before_.back() + widths_.back());
  }
}

ArraySet::Copies ArraySet::PlanCopy(DimSpan dims, DimSpan from_strides, DimSpan to_strides) const {
  Copies copies;
  for (const int64_t width : widths_) {
    Dims from, to;
    for (size_t i = 0; i < dims.size(); ++i) {
      from.push_back(from_strides[i] * width);
      to.push_back(to_strides[i] * width);
    }
    copies.emplace_back(width, dims, from, to);
  }
  return copies;
}

ArraySet::Copies ArraySet::PlanTranspose(DimSpan dims, DimSpan order) const {
  const Dims transposed = SelectDims(dims, order);
  return PlanCopy(transposed, SelectDims(RowMajorStrides(dims), order),
                  RowMajorStrides(transposed));
}

void ArraySet::Copy(const Copies& copies, const Arrays& from, const Arrays& to,
                    Workers* workers) const {
  for (size_t i = 0; i < size(); ++i) {
    if (Address(from, i) != Address(to, i))
      copies[i].Run(Address(from, i), Address(to, i), workers);
  }
}

void ArraySet::Combine(const ScalarFunction& reducer, const Arrays& lhs, const Arrays& rhs,
                       const Arrays& out, int64_t count) const {
  const size_t n = size();
  std::byte** addresses = XL_STACK_ARRAY(std::byte*, 3 * n);
  for (size_t i = 0; i < n; ++i) {
    addresses[i] = Address(lhs, i);
    addresses[n + i] = Address(rhs, i);
    addresses[2 * n + i] = Address(out, i);
  }
  reducer.Apply(addresses, addresses + 2 * n, count);
}

}  // namespace xla_like::kernels
