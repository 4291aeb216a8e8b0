#include "xla_like/backends/cpu/kernels/linalg/staging.h"

#include <algorithm>

#include "xla_like/backends/common/elemental/element.h"

namespace xla_like::kernels {
namespace {

Access AccessOf(const ArrayView& view) {
  Access access = {.offset = view.offset * ByteWidth(view.type), .strides = view.strides};
  for (int64_t& stride : access.strides) stride *= ByteWidth(view.type);
  return access;
}

}  // namespace

absl::StatusOr<Staging> Staging::Compile(const Graph& graph) {
  Staging staging;
  XL_ASSIGN_OR_RETURN(staging.program_, Program::Compile(graph));
  return staging;
}

absl::StatusOr<Staging> Staging::Converting(const Dims& dims, const ArrayView& from,
                                            const ArrayView& to) {
  Graph graph(dims);
  StoreElement(ConvertElement(LoadElement(graph, from.type, AccessOf(from)), to.type),
               AccessOf(to));
  return Compile(graph);
}

absl::StatusOr<Staging> Staging::ToRightOperand(const Dims& dims, const ArrayView& from,
                                                ElementType type, int64_t columns) {
  ArrayView to = {type, RowMajorStrides(dims)};
  if (!IsComplex(type)) return Converting(dims, from, to);
  for (int64_t& stride : to.strides) stride *= stride >= columns ? 2 : 1;
  Graph graph(dims);
  const Element value = ConvertElement(LoadElement(graph, from.type, AccessOf(from)), type);
  StoreElement(value, AccessOf(to));
  to.offset = columns;
  StoreElement(MakeComplex(-value.imaginary, value.real), AccessOf(to));
  return Compile(graph);
}

}  // namespace xla_like::kernels
