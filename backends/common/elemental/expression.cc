#include "xla_like/backends/common/elemental/expression.h"

#include <bit>
#include <cmath>
#include <optional>

namespace xla_like::kernels {

namespace {

// The reciprocal of a normal power of two, which is exact.
std::optional<Expression> ExactReciprocal(Expression x) {
  const std::optional<uint64_t> bits = x.graph->ConstantBits(x.node);
  if (!bits || !IsFloat(x.type)) return std::nullopt;
  const double value = x.type == ElementType::kF64
                           ? std::bit_cast<double>(*bits)
                           : std::bit_cast<float>(static_cast<uint32_t>(*bits));
  int exponent;
  if (std::frexp(value, &exponent) != 0.5 || std::abs(exponent) > 100) return std::nullopt;
  return x.Number(1 / value);
}

// HLO has no rotation, so a random number generator writes x << n | x >> (width - n).
std::optional<Expression> Rotation(Expression left, Expression right) {
  Graph& graph = *left.graph;
  const Node up = graph.node(left.node), down = graph.node(right.node);
  if (!up.is(LaneOp::kShiftLeft) || !down.is(LaneOp::kShiftRight) || !IsUnsigned(down.type) ||
      up.inputs[0] != down.inputs[0]) {
    return std::nullopt;
  }
  const Expression amount = {&graph, up.inputs[1], down.type};
  if ((BitWidth(down.type) - amount).node != down.inputs[1]) return std::nullopt;
  return Apply(LaneOp::kRotateLeft, {&graph, up.inputs[0], down.type}, amount).As(left.type);
}

// A quicker way to the same bits.
std::optional<Expression> Simplify(LaneOp op, Expression a, Expression b) {
  if (op == LaneOp::kOr) return Rotation(a, b);
  const std::optional<Expression> reciprocal =
      op == LaneOp::kDivide ? ExactReciprocal(b) : std::nullopt;
  return reciprocal ? std::optional(a * *reciprocal) : std::nullopt;
}

}  // namespace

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
  if (const std::optional<Expression> quicker = Simplify(op, a, b)) return *quicker;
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

}  // namespace xla_like::kernels
