// Arithmetic notation for building a Graph.

#ifndef XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_EXPRESSION_H_
#define XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_EXPRESSION_H_

#include <cstdint>

#include "xla_like/backends/common/elemental/graph.h"

namespace xla_like::kernels {

// A node, seen as a lane type. A mask is a signed integer of the width that was compared.
struct Expression {
  Graph* graph = nullptr;
  NodeId node = kNoNode;
  ElementType type = ElementType::kF32;

  // Constants of this type. An integer must be within its range.
  Expression Number(double value) const;
  Expression WithBits(uint64_t bits) const { return {graph, graph->Constant(type, bits), type}; }
  Expression SignBit() const { return WithBits(uint64_t{1} << (BitWidth(type) - 1)); }

  // The same bits.
  Expression As(ElementType other) const { return {graph, node, other}; }
  Expression AsSigned() const;
  Expression AsUnsigned() const;
  // The same value.
  Expression To(ElementType other) const;
};

// Both sides have one type.
Expression Apply(LaneOp op, Expression a);
Expression Apply(LaneOp op, Expression a, Expression b);

Expression Negate(Expression a);
Expression Abs(Expression a);
Expression CopySign(Expression size, Expression sign);
Expression Compare(LaneOp op, Expression a, Expression b);
// The mask, at the width of `like`.
Expression MaskFor(Expression mask, Expression like);
Expression Select(Expression mask, Expression on_true, Expression on_false);

// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is an operator.
#define XL_DEFINE_OPERATOR(symbol, ...)                                                      \
  inline Expression operator symbol(Expression a, Expression b) { return __VA_ARGS__; }      \
  inline Expression operator symbol(Expression a, double b) { return a symbol a.Number(b); } \
  inline Expression operator symbol(double a, Expression b) { return b.Number(a) symbol b; }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(misc-redundant-expression)
XL_DEFINE_OPERATOR(+, Apply(LaneOp::kAdd, a, b))
XL_DEFINE_OPERATOR(-, Apply(LaneOp::kSubtract, a, b))
XL_DEFINE_OPERATOR(*, Apply(LaneOp::kMultiply, a, b))
XL_DEFINE_OPERATOR(/, Apply(LaneOp::kDivide, a, b))
XL_DEFINE_OPERATOR(&, Apply(LaneOp::kAnd, a, MaskFor(b, a)))
XL_DEFINE_OPERATOR(|, Apply(LaneOp::kOr, a, MaskFor(b, a)))
XL_DEFINE_OPERATOR(^, Apply(LaneOp::kXor, a, MaskFor(b, a)))
XL_DEFINE_OPERATOR(<<, Apply(LaneOp::kShiftLeft, a, b))
XL_DEFINE_OPERATOR(>>, Apply(LaneOp::kShiftRight, a, b))
XL_DEFINE_OPERATOR(<, Compare(LaneOp::kLess, a, b))
XL_DEFINE_OPERATOR(>, Compare(LaneOp::kLess, b, a))
XL_DEFINE_OPERATOR(<=, Compare(LaneOp::kLessEqual, a, b))
XL_DEFINE_OPERATOR(>=, Compare(LaneOp::kLessEqual, b, a))
// NOLINTEND(misc-redundant-expression)
#undef XL_DEFINE_OPERATOR

inline Expression operator-(Expression a) { return Negate(a); }
inline Expression operator~(Expression a) { return a ^ a.WithBits(~uint64_t{0}); }
inline Expression Equal(Expression a, Expression b) { return Compare(LaneOp::kEqual, a, b); }
inline Expression Equal(Expression a, double b) { return Equal(a, a.Number(b)); }
inline Expression NotEqual(Expression a, Expression b) { return Compare(LaneOp::kNotEqual, a, b); }
inline Expression IsNan(Expression a) { return NotEqual(a, a); }
inline Expression Min(Expression a, Expression b) { return Apply(LaneOp::kMinimum, a, b); }
inline Expression Max(Expression a, Expression b) { return Apply(LaneOp::kMaximum, a, b); }

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_EXPRESSION_H_
