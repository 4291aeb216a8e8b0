#include "xla_like/backends/common/elemental/sort_keys.h"

#include <algorithm>
#include <optional>

#include "xla_like/backends/common/elemental/scalar_computation.h"

namespace xla_like::kernels {
namespace {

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

bool Compares(const HloInstruction& instruction, ComparisonDirection direction) {
  return instruction.opcode() == HloOpcode::kCompare &&
         instruction.comparison().direction == direction;
}

// Whether `test` compares what `order` does, in `direction`.
bool ComparesTheSame(const HloInstruction& test, ComparisonDirection direction,
                     const HloInstruction& order) {
  return Compares(test, direction) && order.opcode() == HloOpcode::kCompare &&
         test.comparison().total_order == order.comparison().total_order &&
         std::ranges::is_permutation(test.operands(), order.operands());
}

// One comparison, and what decides if it finds a tie.
struct Verdict {
  const HloInstruction* order;
  const HloInstruction* on_tie = nullptr;
};

// JAX writes `less or (equal and rest)`, and XLA selects.
Verdict Split(const HloInstruction& verdict) {
  using enum ComparisonDirection;
  const InstructionSpan operands = verdict.operands();
  if (verdict.opcode() == HloOpcode::kSelect) {
    if (ComparesTheSame(*operands[0], kEq, *operands[2])) return {operands[2], operands[1]};
    if (ComparesTheSame(*operands[0], kNe, *operands[1])) return {operands[1], operands[2]};
  }
  for (int i = 0; i < 2 && verdict.opcode() == HloOpcode::kOr; ++i) {
    const HloInstruction& both = *operands[1 - i];
    for (int j = 0; j < 2 && both.opcode() == HloOpcode::kAnd; ++j) {
      if (ComparesTheSame(*both.operand(j), kEq, *operands[i]))
        return {operands[i], both.operand(1 - j)};
    }
  }
  return {&verdict};
}

// Given the same elements for both sides, the graph makes one node of the two only if they are the
// same function.
std::optional<SortKey> KeyOf(const HloInstruction& order, const ScalarValues& values,
                             const std::vector<int>& sides) {
  const bool is_greater = Compares(order, ComparisonDirection::kGt);
  if (!is_greater && !Compares(order, ComparisonDirection::kLt)) return std::nullopt;
  const int left = order.operand(0)->id(), right = order.operand(1)->id();
  Element key = values[left][0];
  if (sides[left] * sides[right] != 2 || IsComplex(key.type) ||
      key.real.node != values[right][0].real.node) {
    return std::nullopt;
  }
  // Adding zero makes -0 and +0 one key.
  if (IsFloat(key.type) && !order.comparison().total_order) key.real = key.real + 0;
  return SortKey{SortKeyOf(key), is_greater == (sides[left] == 1)};
}

}  // namespace

std::vector<SortKey> FindKeys(const HloInstruction& sort, Graph& graph,
                              absl::Span<const Element> elements) {
  if (sort.opcode() == HloOpcode::kTopK) return {{SortKeyOf(elements[0]), sort.topk().largest}};
  const HloComputation& comparator = *sort.to_apply();
  std::vector<Element> arguments;
  for (const Element& element : elements) arguments.insert(arguments.end(), 2, element);
  const std::optional<ScalarValues> values = EmitScalars(comparator, graph, arguments);
  if (!values) return {};
  const std::vector<int> sides = SidesUsed(comparator);
  std::vector<SortKey> keys;
  for (const HloInstruction* rest = comparator.root(); rest != nullptr;) {
    const Verdict verdict = Split(*rest);
    const std::optional<SortKey> key = KeyOf(*verdict.order, *values, sides);
    if (!key) return {};
    keys.push_back(*key);
    rest = verdict.on_tie;
  }
  return keys;
}

}  // namespace xla_like::kernels
