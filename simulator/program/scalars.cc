#include "xla_like/simulator/program/scalars.h"

#include <algorithm>
#include <optional>

#include "xla_like/hlo/analysis/integer_ops.h"

namespace xla_like::simulator {
namespace {

using enum HloOpcode;
using analysis::HoldsIntegers;

std::optional<int64_t> Apply(const HloInstruction& instruction, const Scalars& operands) {
  absl::InlinedVector<int64_t, 3> values;
  for (const HloInstruction* operand : instruction.operands()) {
    if (!HoldsIntegers(operand->shape())) return std::nullopt;
    values.push_back(operands[values.size()].value);
  }
  if (instruction.opcode() == kCopy || instruction.opcode() == kReshape) return values[0];
  return analysis::Compute(instruction, values);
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

Scalar Compute(const HloInstruction& instruction, const Scalars& operands) {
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
  const std::optional<int64_t> value = Apply(instruction, operands);
  result.known &= value.has_value();
  if (!result.known && !is_logical) return {};
  result.value = value.value_or(0);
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
