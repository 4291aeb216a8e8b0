// A value of any element type, as nodes of a Graph.

#ifndef XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_ELEMENT_H_
#define XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_ELEMENT_H_

#include <cstddef>

#include "xla_like/backends/common/elemental/expression.h"

namespace xla_like::kernels {

// It has both forms, and whichever goes unused is never computed. So moving an element converts
// nothing.
struct Element {
  ElementType type = ElementType::kF32;
  // In LaneTypeOf(type), but for a pred, which is a mask of either width.
  Expression real, imaginary;
  NodeId stored = kNoNode;  // As it is in memory.
};

// A complex element is three loads in a row: of the whole, and of each part.
Element LoadElement(Graph& graph, ElementType type, Access access);
Element ConstantElement(Graph& graph, ElementType type, const std::byte* bytes);
void StoreElement(const Element& element, Access access);

// Rounds or wraps the result of arithmetic in the lane type. A pred is given as a mask.
Element MakeElement(ElementType type, Expression lanes);
Element MakeComplex(Expression real, Expression imaginary);

// HLO's convert.
Element ConvertElement(const Element& element, ElementType to);

Element SelectElement(Expression mask, const Element& on_true, const Element& on_false);

// The bits of a real element as an unsigned lane, and back.
Expression BitsOf(const Element& element);
Element ElementFromBits(ElementType type, Expression bits);

// An integer that sorts as the element does; for a float, in total order.
Expression SortKeyOf(const Element& element);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_ELEMENT_H_
