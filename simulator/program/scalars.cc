#include "xla_like/simulator/program/scalars.h"

#include <algorithm>
#include <optional>

namespace xla_like::simulator {
namespace {

using enum HloOpcode;

bool HoldsIntegers(const Shape& shape) {
  return shape.is_array() && (IsInteger(shape.type()) || shape.type() == ElementType::kPred);
}

int64_t WrapTo(ElementType type, uint64_t value) {
  if (type == ElementType::kPred) return value != 0;
  const int spare = 64 - BitWidth(type);
  return IsSigned(type) ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
}

bool Compare(ComparisonDirection direction, int64_t a, int64_t b) {
  using enum ComparisonDirection;
  if (a == b) return direction == kEq || direction == kGe || direction == kLe;
  return direction == kNe ||
         (a < b ? direction == kLt || direction == kLe : direction == kGt || direction == kGe);
}

std::optional<uint64_t> Apply(const HloInstruction& instruction, int64_t a, int64_t b, int64_t c) {
  const uint64_t x = a, y = b;
  const bool shifts = b >= 0 && b < 64;
  // clang-format off
  switch (instruction.opcode()) {
    case kBroadcast: case kConvert: case kCopy: case kReshape: return x;
    case kNegate: return -x;
    case kNot: return instruction.shape().type() == ElementType::kPred ? !x : ~x;
    case kAdd: return x + y;
    case kSubtract: return x - y;
    case kMultiply: return x * y;
    case kDivide: return b > 0 ? std::optional(a / b) : std::nullopt;
    case kRemainder: return b > 0 ? std::optional(a % b) : std::nullopt;
    case kAnd: return x & y;
    case kOr: return x | y;
    case kXor: return x ^ y;
    case kShiftLeft: return shifts ? std::optional(x << b) : std::nullopt;
    case kShiftRightArithmetic: case kShiftRightLogical:
      return shifts && a >= 0 ? std::optional(a >> b) : std::nullopt;
    case kMinimum: return std::min(a, b);
    case kMaximum: return std::max(a, b);
    case kCompare: return Compare(instruction.comparison().direction, a, b);
    case kSelect: return a != 0 ? b : c;
    case kClamp: return std::min(std::max(a, b), c);
    default: return std::nullopt;
  }
  // clang-format on
}

// JAX looks a rank's place in its mesh up in a table.
std::optional<Scalar> LookUp(const HloInstruction& instruction, const Scalars& operands) {
  if (instruction.opcode() != kDynamicSlice || operands.size() != 2 || !operands[1].known ||
      instruction.operand(0)->opcode() != kConstant) {
    return std::nullopt;
  }
  const Literal& table = instruction.operand(0)->literal();
  const int64_t index = std::clamp<int64_t>(operands[1].value, 0, table.shape().dim(0) - 1);
  return Scalar{table.GetInteger(index), true, operands[1].varies_by_rank};
}

Scalar Compute(const HloInstruction& instruction, Scalars operands) {
  if (const std::optional<Scalar> entry = LookUp(instruction, operands)) return *entry;
  const HloOpcode opcode = instruction.opcode();
  const bool is_logical =
      (opcode == kAnd || opcode == kOr) && instruction.shape().type() == ElementType::kPred;
  Scalar result{.known = true};
  for (const Scalar& operand : operands) {
    if (is_logical && operand.known && operand.value == (opcode == kOr)) return operand;
    result.known &= operand.known;
    result.varies_by_rank |= operand.varies_by_rank;
  }
  operands.resize(3);
  const std::optional<uint64_t> value =
      Apply(instruction, operands[0].value, operands[1].value, operands[2].value);
  result.known &= value.has_value();
  if (!result.known && !is_logical) return {};
  result.value = WrapTo(instruction.shape().type(), value.value_or(0));
  return result;
}

}  // namespace

ScalarValues::ScalarValues(const HloComputation& computation, const Scalars& parameters,
                           DeviceGrid grid, DeviceId device)
    : grid_(grid), device_(device), values_(computation.id_limit()) {
  const Scalar* next = parameters.data();
  for (const HloInstruction* parameter : computation.parameters()) {
    const int64_t count = parameter->shape().leaf_count();
    values_[parameter->id()].assign(next, next + count);
    next += count;
  }
  for (const HloInstruction* instruction : computation.instructions()) {
    if (instruction->opcode() != kParameter) values_[instruction->id()] = Evaluate(*instruction);
  }
}

Scalars ScalarValues::Evaluate(const HloInstruction& instruction) const {
  const Shape& shape = instruction.shape();
  const bool is_number = HoldsIntegers(shape) && shape.element_count() == 1;
  switch (instruction.opcode()) {
    case kTuple:
    case kOptimizationBarrier:
      return OperandLeaves(instruction);
    case kGetTupleElement: {
      const HloInstruction& tuple = *instruction.operand(0);
      const Scalar* first = Of(tuple).data() + tuple.shape().leaf_offset(instruction.tuple_index());
      return {first, first + shape.leaf_count()};
    }
    case kReplicaId:
      return {Scalar{grid_.ReplicaOf(device_), true, true}};
    case kPartitionId:
      return {Scalar{grid_.PartitionOf(device_), true, true}};
    default:
      if (!is_number) return Scalars(shape.leaf_count());
  }
  if (instruction.opcode() == kConstant) return {Scalar{instruction.literal().GetInteger(0), true}};
  if (instruction.opcode() != kFusion) return {Compute(instruction, OperandLeaves(instruction))};
  return EvaluateScalars(*instruction.to_apply(), OperandLeaves(instruction), grid_, device_);
}

Scalars ScalarValues::OperandLeaves(const HloInstruction& instruction) const {
  Scalars leaves;
  for (const HloInstruction* operand : instruction.operands()) {
    leaves.insert(leaves.end(), Of(*operand).begin(), Of(*operand).end());
  }
  return leaves;
}

Scalars EvaluateScalars(const HloComputation& computation, const Scalars& parameters,
                        DeviceGrid grid, DeviceId device) {
  return ScalarValues(computation, parameters, grid, device).Of(*computation.root());
}

}  // namespace xla_like::simulator
