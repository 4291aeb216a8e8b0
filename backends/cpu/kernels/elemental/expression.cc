#include "xla_like/backends/cpu/kernels/elemental/expression.h"

#include <bit>

namespace xla_like {

Expression Expression::Number(double value) const {
  if (type == ElementType::kF64) return WithBits(std::bit_cast<uint64_t>(value));
  if (type == ElementType::kF32)
    return WithBits(std::bit_cast<uint32_t>(static_cast<float>(value)));
  return WithBits(static_cast<int64_t>(value));
}

Expression Expression::AsSigned() const {
  return As(BitWidth(type) == 64 ? ElementType::kS64 : ElementType::kS32);
}

Expression Expression::AsUnsigned() const {
  return As(BitWidth(type) == 64 ? ElementType::kU64 : ElementType::kU32);
}

Expression Expression::To(ElementType other) const {
  if (IsInteger(type) && IsInteger(other) && BitWidth(type) == BitWidth(other)) return As(other);
  return {graph, graph->Convert(type, other, node), other};
}

Expression Apply(LaneOp op, Expression a) {
  return {a.graph, a.graph->Apply(op, a.type, a.node), a.type};
}

Expression Apply(LaneOp op, Expression a, Expression b) {
  return {a.graph, a.graph->Apply(op, a.type, a.node, b.node), a.type};
}

Expression Negate(Expression a) { return IsFloat(a.type) ? a ^ a.SignBit() : 0 - a; }

Expression Abs(Expression a) {
  if (IsFloat(a.type)) return a & ~a.SignBit();
  return IsSigned(a.type) ? Max(a, -a) : a;
}

Expression CopySign(Expression size, Expression sign) {
  return Abs(size) | (sign & sign.SignBit());
}

Expression Compare(LaneOp op, Expression a, Expression b) { return Apply(op, a, b).AsSigned(); }

Expression MaskFor(Expression mask, Expression like) {
  return mask.AsSigned().To(like.AsSigned().type);
}

Expression Select(Expression mask, Expression on_true, Expression on_false) {
  const NodeId chosen =
      mask.graph->Apply(LaneOp::kSelect, on_true.type, MaskFor(mask, on_true).node, on_true.node,
                        MaskFor(on_false, on_true).node);
  return {mask.graph, chosen, on_true.type};
}

}  // namespace xla_like
