#include "xla_like/backends/common/elemental/scalar_computation.h"

#include "xla_like/backends/common/elemental/elementwise.h"

namespace xla_like::kernels {
namespace {

using Elements = ScalarValues::value_type;

std::optional<Elements> EmitScalar(const HloInstruction& instruction, Graph& graph,
                                   const Elements& operands) {
  const HloOpcode opcode = instruction.opcode();
  const Shape& shape = instruction.shape();
  if (opcode == HloOpcode::kTuple) return operands;
  if (opcode == HloOpcode::kGetTupleElement) {
    const auto first =
        operands.begin() + instruction.operand(0)->shape().leaf_offset(instruction.tuple_index());
    return Elements(first, first + shape.leaf_count());
  }
  if (!shape.is_array() || shape.element_count() != 1) return std::nullopt;
  if (opcode == HloOpcode::kReshape || opcode == HloOpcode::kBroadcast) return operands;
  if (opcode == HloOpcode::kConstant) {
    return Elements{ConstantElement(graph, shape.type(), instruction.literal().bytes().data())};
  }
  if (!ActsOnEachElement(instruction)) return std::nullopt;
  const absl::StatusOr<Element> result = EmitElementwise(instruction, operands);
  if (!result.ok()) return std::nullopt;
  return Elements{*result};
}

}  // namespace

std::optional<ScalarValues> EmitScalars(const HloComputation& computation, Graph& graph,
                                        absl::Span<const Element> arguments) {
  ScalarValues values(computation.id_limit());
  for (const HloInstruction* instruction : computation.instructions()) {
    if (instruction->opcode() == HloOpcode::kParameter) {
      values[instruction->id()] = {arguments[instruction->parameter_number()]};
      continue;
    }
    Elements operands;
    for (const HloInstruction* operand : instruction->operands()) {
      const Elements& leaves = values[operand->id()];
      operands.insert(operands.end(), leaves.begin(), leaves.end());
    }
    std::optional<Elements> result = EmitScalar(*instruction, graph, operands);
    if (!result) return std::nullopt;
    values[instruction->id()] = *std::move(result);
  }
  return values;
}

}  // namespace xla_like::kernels
