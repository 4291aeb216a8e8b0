#include "xla_like/backends/common/elemental/elementwise.h"

#include <cmath>
#include <limits>

#include "xla_like/backends/common/elemental/complex_math.h"
#include "xla_like/core/status.h"

namespace xla_like::kernels {
namespace {

using Lanes = std::optional<Expression>;

// The opcodes that are one lane operation on floats.
// clang-format off
constexpr std::pair<HloOpcode, LaneOp> kFloatFunctions[] = {
    {HloOpcode::kAcos, LaneOp::kAcos},   {HloOpcode::kAcosh, LaneOp::kAcosh},
    {HloOpcode::kAsin, LaneOp::kAsin},   {HloOpcode::kAsinh, LaneOp::kAsinh},
    {HloOpcode::kAtan2, LaneOp::kAtan2}, {HloOpcode::kAtanh, LaneOp::kAtanh},
    {HloOpcode::kCbrt, LaneOp::kCbrt},   {HloOpcode::kCeil, LaneOp::kCeil},
    {HloOpcode::kCos, LaneOp::kCos},     {HloOpcode::kCosh, LaneOp::kCosh},
    {HloOpcode::kErf, LaneOp::kErf},     {HloOpcode::kExp, LaneOp::kExp},
    {HloOpcode::kExpm1, LaneOp::kExpm1}, {HloOpcode::kFloor, LaneOp::kFloor},
    {HloOpcode::kLog, LaneOp::kLog},     {HloOpcode::kLog1p, LaneOp::kLog1p},
    {HloOpcode::kPower, LaneOp::kPower}, {HloOpcode::kRoundNearestEven, LaneOp::kRoundEven},
    {HloOpcode::kSin, LaneOp::kSin},     {HloOpcode::kSinh, LaneOp::kSinh},
    {HloOpcode::kSqrt, LaneOp::kSqrt},   {HloOpcode::kTan, LaneOp::kTan},
    {HloOpcode::kTanh, LaneOp::kTanh},   {HloOpcode::kExp2, LaneOp::kExp2},
    {HloOpcode::kLog2, LaneOp::kLog2},
};
// clang-format on

Expression RoundHalfAwayFromZero(Expression x) {
  const Expression whole = Apply(LaneOp::kFloor, Abs(x));
  return CopySign(whole + (x.Number(1) & (Abs(x) - whole >= 0.5)), x);
}

Lanes EmitFloat(HloOpcode opcode, Expression a, Expression b) {
  for (const auto& [function, op] : kFloatFunctions) {
    if (function == opcode) return InfoOf(opcode).arity == 1 ? Apply(op, a) : Apply(op, a, b);
  }
  switch (opcode) {
    case HloOpcode::kImag:
      return a.Number(0);
    case HloOpcode::kIsFinite:
      return Abs(a) < std::numeric_limits<double>::infinity();
    case HloOpcode::kLogistic:
      return 1 / (Apply(LaneOp::kExp, -a) + 1);
    case HloOpcode::kRoundNearestAfz:
      return RoundHalfAwayFromZero(a);
    case HloOpcode::kRsqrt:
      return 1 / Apply(LaneOp::kSqrt, a);
    case HloOpcode::kSign:
      return Select(Abs(a) > 0, CopySign(a.Number(1), a), a);
    default:
      return std::nullopt;
  }
}

// A narrow integer fills its lane by extension, which the operations on bits have to undo.
Lanes EmitInteger(HloOpcode opcode, const Element& lhs, Expression b) {
  const Expression a = lhs.real;
  const int width = BitWidth(lhs.type);
  const int spare = BitWidth(a.type) - width;
  switch (opcode) {
    case HloOpcode::kClz:
      return Apply(LaneOp::kCountLeadingZeros, BitsOf(lhs)) - spare;
    case HloOpcode::kMulhi:
      return spare == 0 ? Apply(LaneOp::kMultiplyHigh, a, b) : (a * b) >> width;
    case HloOpcode::kNot:
      return ~a;
    case HloOpcode::kPopulationCount:
      return Apply(LaneOp::kPopulationCount, BitsOf(lhs));
    case HloOpcode::kPower:
      return Apply(LaneOp::kIntegerPower, a, b);
    case HloOpcode::kShiftLeft:
      return a << b;
    case HloOpcode::kShiftRightArithmetic:
      return (spare == 0 ? a.AsSigned() : (a.AsSigned() << spare) >> spare) >> b;
    case HloOpcode::kShiftRightLogical:
      return BitsOf(lhs) >> b;
    case HloOpcode::kSign:
      return Min(IsSigned(a.type) ? Max(a, a.Number(-1)) : a, a.Number(1));
    default:
      return std::nullopt;
  }
}

Lanes EmitReal(HloOpcode opcode, const Element& lhs, const Element& rhs) {
  const Expression a = lhs.real;
  const Expression b = MaskFor(rhs.real, a).As(a.type);
  if (const std::optional<LaneOp> op = AssociativeOp(opcode, lhs.type)) return Apply(*op, a, b);
  if (lhs.type == ElementType::kPred) return opcode == HloOpcode::kNot ? Lanes(~a) : std::nullopt;
  switch (opcode) {
    case HloOpcode::kAbs:
      return Abs(a);
    case HloOpcode::kDivide:
      return a / b;
    case HloOpcode::kNegate:
      return -a;
    case HloOpcode::kReal:
      return a;
    case HloOpcode::kRemainder:
      return Apply(LaneOp::kRemainder, a, b);
    case HloOpcode::kSubtract:
      return a - b;
    default:
      return IsFloat(lhs.type) ? EmitFloat(opcode, a, b) : EmitInteger(opcode, lhs, b);
  }
}

Expression CompareLanes(ComparisonDirection direction, Expression a, Expression b) {
  switch (direction) {
    case ComparisonDirection::kEq:
      return Equal(a, b);
    case ComparisonDirection::kNe:
      return NotEqual(a, b);
    case ComparisonDirection::kGe:
      return a >= b;
    case ComparisonDirection::kGt:
      return a > b;
    case ComparisonDirection::kLe:
      return a <= b;
    default:
      return a < b;
  }
}

Expression EmitCompare(const Comparison& comparison, const Element& a, const Element& b) {
  const ComparisonDirection direction = comparison.direction;
  if (IsComplex(a.type)) {
    return Select(Equal(a.real, b.real), CompareLanes(direction, a.imaginary, b.imaginary),
                  CompareLanes(direction, a.real, b.real));
  }
  if (IsFloat(a.type) && !comparison.total_order) return CompareLanes(direction, a.real, b.real);
  const Expression key = SortKeyOf(a);
  return CompareLanes(direction, key, MaskFor(SortKeyOf(b), key).As(key.type));
}

int MantissaBits(ElementType type) {
  if (type == ElementType::kF16) return 10;
  if (type == ElementType::kBF16) return 7;
  return type == ElementType::kF32 ? 23 : 52;
}

// Rounds the mantissa to even. What the exponent cannot hold then becomes infinity or zero.
Element EmitReducePrecision(const ReducePrecision& to, const Element& input) {
  if (BitWidth(input.type) < 16) {
    return ConvertElement(EmitReducePrecision(to, ConvertElement(input, ElementType::kF32)),
                          input.type);
  }
  const int mantissa = MantissaBits(input.type);
  const int exponent = BitWidth(input.type) - 1 - mantissa;
  const Expression original = BitsOf(input);
  Expression bits = original;
  if (to.mantissa_bits < mantissa) {
    const int dropped = mantissa - static_cast<int>(to.mantissa_bits);
    const uint64_t unit = uint64_t{1} << dropped;
    bits = (bits + bits.WithBits(unit / 2 - 1) + ((bits >> dropped) & 1)) & bits.WithBits(-unit);
  }
  if (to.exponent_bits < exponent) {
    const uint64_t bias = (uint64_t{1} << (exponent - 1)) - 1;
    const uint64_t reach = (uint64_t{1} << (to.exponent_bits - 1)) - 1;
    const Expression infinity = bits.WithBits((2 * bias + 1) << mantissa);
    const Expression sign = bits & bits.WithBits(uint64_t{1} << (mantissa + exponent));
    const Expression field = bits & infinity;
    bits = Select(field > bits.WithBits((bias + reach) << mantissa), sign | infinity,
                  Select(field <= bits.WithBits((bias - reach) << mantissa), sign, bits));
  }
  return ElementFromBits(input.type, Select(IsNan(input.real), original, bits));
}

std::optional<Element> EmitOpcode(HloOpcode opcode, ElementType result, const Element& a,
                                  const Element& b) {
  if (IsComplex(a.type)) return EmitComplex(opcode, a, b);
  const Lanes lanes = EmitReal(opcode, a, b);
  if (!lanes) return std::nullopt;
  return MakeElement(result, *lanes);
}

std::optional<Element> EmitInstruction(const HloInstruction& instruction,
                                       absl::Span<const Element> operands) {
  const ElementType type = instruction.shape().type();
  const Element& a = operands.front();
  const Element& b = operands.back();
  switch (instruction.opcode()) {
    case HloOpcode::kBitcastConvert:
      return a.type == type ? a : ElementFromBits(type, BitsOf(a));
    case HloOpcode::kClamp: {
      const auto raised = EmitOpcode(HloOpcode::kMaximum, type, a, operands[1]);
      return raised ? EmitOpcode(HloOpcode::kMinimum, type, *raised, b) : raised;
    }
    case HloOpcode::kCompare:
      return MakeElement(type, EmitCompare(instruction.comparison(), a, b));
    case HloOpcode::kComplex:
      return MakeComplex(a.real, b.real);
    case HloOpcode::kConvert:
    case HloOpcode::kCopy:
      return ConvertElement(a, type);
    case HloOpcode::kFma: {
      const Expression x = a.real;
      const NodeId sum = x.graph->Apply(LaneOp::kFusedMultiplyAdd, x.type, x.node,
                                        operands[1].real.node, b.real.node);
      return MakeElement(type, {x.graph, sum, x.type});
    }
    case HloOpcode::kReducePrecision:
      return EmitReducePrecision(instruction.reduce_precision(), a);
    case HloOpcode::kSelect:
      return SelectElement(a.real, operands[1], b);
    default:
      return EmitOpcode(instruction.opcode(), type, a, b);
  }
}

}  // namespace

bool ActsOnEachElement(const HloInstruction& instruction) {
  if (instruction.opcode() == HloOpcode::kCopy) return instruction.shape().is_array();
  if (instruction.opcode() != HloOpcode::kBitcastConvert)
    return IsElementwise(instruction.opcode());
  const ElementType from = instruction.operand(0)->shape().type();
  const ElementType to = instruction.shape().type();
  return BitWidth(from) == BitWidth(to) && !IsComplex(from) && !IsComplex(to);
}

absl::StatusOr<Element> EmitElementwise(const HloInstruction& instruction,
                                        absl::Span<const Element> operands) {
  if (const std::optional<Element> result = EmitInstruction(instruction, operands)) return *result;
  return Unimplemented(HloOpcodeName(instruction.opcode()), " is not defined on ",
                       ElementTypeName(operands.back().type));
}

std::optional<LaneOp> AssociativeOp(HloOpcode opcode, ElementType type) {
  if (IsComplex(type)) return std::nullopt;
  const bool is_pred = type == ElementType::kPred;
  if (opcode == HloOpcode::kAdd) return is_pred ? LaneOp::kOr : LaneOp::kAdd;
  if (opcode == HloOpcode::kMultiply) return is_pred ? LaneOp::kAnd : LaneOp::kMultiply;
  if (opcode == HloOpcode::kMinimum) return is_pred ? LaneOp::kAnd : LaneOp::kMinimum;
  if (opcode == HloOpcode::kMaximum) return is_pred ? LaneOp::kOr : LaneOp::kMaximum;
  if (IsFloat(type)) return std::nullopt;
  if (opcode == HloOpcode::kAnd) return LaneOp::kAnd;
  if (opcode == HloOpcode::kOr) return LaneOp::kOr;
  if (opcode == HloOpcode::kXor) return LaneOp::kXor;
  return std::nullopt;
}

std::optional<LaneOp> AssociativeOp(const HloComputation& reducer) {
  const HloInstruction& root = *reducer.root();
  if (reducer.parameters().size() != 2 || root.operand_count() != 2 || !root.shape().is_array()) {
    return std::nullopt;
  }
  const bool takes_both = root.operand(0)->opcode() == HloOpcode::kParameter &&
                          root.operand(1)->opcode() == HloOpcode::kParameter &&
                          root.operand(0) != root.operand(1);
  return takes_both ? AssociativeOp(root.opcode(), root.shape().type()) : std::nullopt;
}

}  // namespace xla_like::kernels
