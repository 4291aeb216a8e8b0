#include "xla_like/backends/common/elemental/element.h"

#include <cmath>
#include <cstring>

namespace xla_like::kernels {
namespace {

Element FromStored(Graph& graph, ElementType type, NodeId stored) {
  const ElementType lane = LaneTypeOf(type);
  return {
      .type = type, .real = {&graph, graph.Convert(type, lane, stored), lane}, .stored = stored};
}

// An integer type that is kept in memory as `type` is.
ElementType StorageTypeOf(ElementType type) {
  if (BitWidth(type) == 16) return ElementType::kU16;
  if (BitWidth(type) == 8) return ElementType::kU8;
  if (BitWidth(type) == 2) return IsSigned(type) ? ElementType::kS2 : ElementType::kU2;
  return IsSigned(type) ? ElementType::kS4 : ElementType::kU4;
}

// An f32 that rounds to a narrower float as the f64 itself would.
Expression RoundToOdd(Expression wide) {
  const Expression nearest = wide.To(ElementType::kF32);
  const Expression back = nearest.To(ElementType::kF64);
  const Expression truncated = nearest.AsSigned() + MaskFor(Abs(back) > Abs(wide), nearest);
  return Select(NotEqual(back, wide), (truncated | 1).As(ElementType::kF32), nearest);
}

Expression ClampToRangeOf(ElementType integer, Expression value) {
  const double size = std::ldexp(1, BitWidth(integer));
  const double lowest = IsSigned(integer) ? -size / 2 : 0;
  return Min(Max(value, value.Number(lowest)), value.Number(lowest + size - 1));
}

Expression ConvertLanes(Expression value, ElementType from, ElementType to) {
  const ElementType lane = LaneTypeOf(to);
  if (from == ElementType::kPred) {
    return Expression{value.graph, kNoNode, lane}.Number(1) & value;
  }
  if (to == ElementType::kPred) return NotEqual(value, value.Number(0));
  if (IsFloat(from) && IsInteger(to) && BitWidth(to) < 32) value = ClampToRangeOf(to, value);
  // XLA goes from f64 to bf16 by way of f32, and so rounds twice.
  const bool rounds_once = IsNarrowFloat(to) && to != ElementType::kBF16;
  if (value.type == ElementType::kF64 && rounds_once) return RoundToOdd(value);
  return value.To(lane);
}

}  // namespace

Element LoadElement(Graph& graph, ElementType type, Access access) {
  if (!IsComplex(type)) return FromStored(graph, type, graph.Load(type, std::move(access)));
  const ElementType part = LaneTypeOf(type);
  const NodeId whole = graph.Load(type, access);
  const NodeId real = graph.Load(part, access);
  access.offset += ByteWidth(part);
  return {type, {&graph, real, part}, {&graph, graph.Load(part, access), part}, whole};
}

Element ConstantElement(Graph& graph, ElementType type, const std::byte* bytes) {
  if (IsComplex(type)) {
    const ElementType part = LaneTypeOf(type);
    return MakeComplex(ConstantElement(graph, part, bytes).real,
                       ConstantElement(graph, part, bytes + ByteWidth(part)).real);
  }
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, ByteWidth(type));
  return FromStored(graph, type, graph.Constant(type, bits));
}

void StoreElement(const Element& element, Access access) {
  element.real.graph->AddStore(element.stored, std::move(access));
}

Element MakeElement(ElementType type, Expression lanes) {
  Graph& graph = *lanes.graph;
  if (type == ElementType::kPred) {
    const NodeId stored = graph.Convert(ElementType::kS32, type, lanes.To(ElementType::kS32).node);
    return {.type = type, .real = lanes, .stored = stored};
  }
  return FromStored(graph, type, graph.Convert(LaneTypeOf(type), type, lanes.node));
}

Element MakeComplex(Expression real, Expression imaginary) {
  const ElementType type = real.type == ElementType::kF32 ? ElementType::kC64 : ElementType::kC128;
  return {type, real, imaginary, real.graph->Pair(type, real.type, real.node, imaginary.node)};
}

Element ConvertElement(const Element& element, ElementType to) {
  if (element.type == to) return element;
  const bool is_complex = IsComplex(element.type);
  const ElementType from = is_complex ? LaneTypeOf(element.type) : element.type;
  if (IsComplex(to)) {
    const Expression real = ConvertLanes(element.real, from, LaneTypeOf(to));
    return MakeComplex(real, is_complex ? element.imaginary.To(real.type) : real.Number(0));
  }
  Expression lanes = ConvertLanes(element.real, from, to);
  if (is_complex && to == ElementType::kPred) {
    lanes = lanes | ConvertLanes(element.imaginary, from, to);
  }
  return MakeElement(to, lanes);
}

Element SelectElement(Expression mask, const Element& on_true, const Element& on_false) {
  const Expression real = Select(mask, on_true.real, on_false.real);
  if (IsComplex(on_true.type)) {
    return MakeComplex(real, Select(mask, on_true.imaginary, on_false.imaginary));
  }
  Element chosen = MakeElement(on_true.type, real);
  chosen.real = real;  // It needs no rounding.
  return chosen;
}

Expression BitsOf(const Element& element) {
  const int width = BitWidth(element.type);
  if (width >= 32) return element.real.AsUnsigned();
  const Element storage =
      FromStored(*element.real.graph, StorageTypeOf(element.type), element.stored);
  const Expression bits = storage.real.AsUnsigned();
  return width < 8 ? bits & ((1 << width) - 1) : bits;
}

Element ElementFromBits(ElementType type, Expression bits) {
  if (BitWidth(type) >= 32) return FromStored(*bits.graph, type, bits.node);
  return FromStored(*bits.graph, type, MakeElement(StorageTypeOf(type), bits).stored);
}

Expression SortKeyOf(const Element& element) {
  if (element.type == ElementType::kPred) return element.real & 1;
  if (!IsFloat(element.type)) return element.real;
  const Expression bits = element.real.AsSigned();
  const Expression key = bits ^ ((bits >> (BitWidth(bits.type) - 1)) & ~bits.SignBit());
  // The one NaN of these types has the sign bit.
  const bool nan_is_negative = element.type == ElementType::kF8E4M3FNUZ ||
                               element.type == ElementType::kF8E4M3B11FNUZ ||
                               element.type == ElementType::kF8E5M2FNUZ;
  return nan_is_negative ? Select(IsNan(element.real), key.SignBit(), key) : key;
}

}  // namespace xla_like::kernels
