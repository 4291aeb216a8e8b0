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

// Bit 0 for an instruction that depends on the first element compared, and bit 1 for the second.
std::vector<int> SidesUsed(const HloComputation& comparator) {
  std::vector<int> sides(comparator.id_limit());
  for (const HloInstruction* instruction : comparator.instructions()) {
    int& side = sides[instruction->id()];
    if (instruction->opcode() == HloOpcode::kParameter)
      side = 1 << instruction->parameter_number() % 2;
    for (const HloInstruction* operand : instruction->operands()) side |= sides[operand->id()];
  }
  return sides;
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

// Given the same elements for both sides, the graph makes one node of the two only if they are the
// same function.
std::optional<SortKey> FindKey(const HloComputation& comparator, Graph& graph,
                               absl::Span<const Element> elements) {
  const HloInstruction& root = *comparator.root();
  if (root.opcode() != HloOpcode::kCompare) return std::nullopt;
  const ComparisonDirection direction = root.comparison().direction;
  if (direction != ComparisonDirection::kLt && direction != ComparisonDirection::kGt)
    return std::nullopt;
  const std::vector<int> sides = SidesUsed(comparator);
  const int left = root.operand(0)->id(), right = root.operand(1)->id();
  if (sides[left] * sides[right] != 2) return std::nullopt;

  std::vector<Element> arguments;
  for (const Element& element : elements) arguments.insert(arguments.end(), 2, element);
  const std::optional<ScalarValues> values = EmitScalars(comparator, graph, arguments);
  if (!values) return std::nullopt;
  Element key = (*values)[left][0];
  if (IsComplex(key.type) || key.real.node != (*values)[right][0].real.node) return std::nullopt;
  // Adding zero makes -0 and +0 one key.
  if (IsFloat(key.type) && !root.comparison().total_order) key.real = key.real + 0;
  return SortKey{SortKeyOf(key), (direction == ComparisonDirection::kGt) == (sides[left] == 1)};
}

}  // namespace xla_like::kernels
