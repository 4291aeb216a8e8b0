#include "xla_like/hlo/analysis/integer_ops.h"

#include <algorithm>

#include "xla_like/hlo/elements.h"

namespace xla_like::analysis {
namespace {

using enum HloOpcode;
// Holds any signed or unsigned value.
using Wide = __int128;

Wide Widen(ElementType type, int64_t value) {
  return IsSigned(type) ? Wide{value} : Wide{static_cast<uint64_t>(value)};
}

int64_t Narrow(ElementType type, Wide value) {
  return type == ElementType::kPred ? value != 0 : WrapInteger(type, static_cast<uint64_t>(value));
}

bool Compare(ComparisonDirection direction, Wide a, Wide b) {
  using enum ComparisonDirection;
  if (a == b) return direction == kEq || direction == kLe || direction == kGe;
  const bool wants_less = direction == kLt || direction == kLe;
  return direction == kNe || (direction != kEq && wants_less == (a < b));
}

// clang-format off
std::optional<Wide> Apply(const HloInstruction& instruction, Wide a, Wide b, Wide c) {
  const ElementType type = instruction.shape().type();
  const bool shifts = b >= 0 && b < BitWidth(type);
  const auto when = [](bool defined, auto value) {
    return defined ? std::optional<Wide>(value()) : std::nullopt;
  };
  switch (instruction.opcode()) {
    case kBroadcast: case kConvert: case kSlice: case kTranspose: return a;
    case kAbs: return a < 0 ? -a : a;
    case kNegate: return -a;
    case kSign: return (a > 0) - (a < 0);
    case kNot: return type == ElementType::kPred ? 1 - a : ~a;
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
    case kDivide: return when(b != 0, [&] { return a / b; });
    case kRemainder: return when(b != 0, [&] { return a % b; });
    case kMinimum: return std::min(a, b);
    case kMaximum: return std::max(a, b);
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kShiftLeft: return when(shifts, [&] { return static_cast<uint64_t>(a) << b; });
    case kShiftRightLogical: return when(shifts && a >= 0, [&] { return a >> b; });
    case kShiftRightArithmetic: return when(shifts && IsSigned(type), [&] { return a >> b; });
    case kCompare: return Compare(instruction.comparison().direction, a, b);
    case kSelect: return a != 0 ? b : c;
    case kClamp: return std::min(std::max(a, b), c);
    default: return std::nullopt;
  }
}
// clang-format on

}  // namespace

bool HoldsIntegers(const Shape& shape) {
  return shape.is_array() && (IsInteger(shape.type()) || shape.type() == ElementType::kPred);
}

std::optional<int64_t> Compute(const HloInstruction& instruction,
                               std::span<const int64_t> operands) {
  Wide wide[3] = {};
  if (operands.size() > std::size(wide)) return std::nullopt;
  for (int i = 0; i < std::ssize(operands); ++i) {
    wide[i] = Widen(instruction.operand(i)->shape().type(), operands[i]);
  }
  const std::optional<Wide> result = Apply(instruction, wide[0], wide[1], wide[2]);
  return result ? std::optional(Narrow(instruction.shape().type(), *result)) : std::nullopt;
}

}  // namespace xla_like::analysis
