#include "xla_like/backends/cpu/kernels/ops/scalar_function.h"

#include "xla_like/backends/cpu/kernels/elemental/elementwise.h"
#include "xla_like/backends/cpu/kernels/ops/interpreter.h"

namespace xla_like::kernels {
namespace {

// The interpreter's values are on the stack.
constexpr int64_t kMaxInterpreterBytes = 1 << 20;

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

Access DenseAccess(size_t buffer, ElementType type) {
  return {.buffer = static_cast<int32_t>(buffer), .strides = {ByteWidth(type)}};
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

bool ScalarFunction::CompileProgram(const HloComputation& computation) {
  Graph graph({2 * kMaxTileElements});
  std::vector<Element> arguments;
  for (const HloInstruction* parameter : computation.parameters()) {
    const ElementType type = parameter->shape().type();
    arguments.push_back(LoadElement(graph, type, DenseAccess(arguments.size(), type)));
  }
  const std::optional<ScalarValues> values = EmitScalars(computation, graph, arguments);
  if (!values) return false;
  const Elements& results = (*values)[computation.root()->id()];
  for (size_t i = 0; i < results.size(); ++i)
    StoreElement(results[i], DenseAccess(i, results[i].type));
  absl::StatusOr<Program> program = Program::Compile(graph, {.any_length = true});
  if (!program.ok()) return false;
  program_ = *std::move(program);
  return true;
}

absl::StatusOr<ScalarFunction> ScalarFunction::Compile(const HloComputation& computation,
                                                       const Device& device) {
  ScalarFunction function;
  const Shape& shape = computation.root()->shape();
  if (const std::optional<LaneOp> op = AssociativeOp(computation)) {
    function.for_one_ = FindExactKernel(*op, shape.type(), Extent::kOneElement);
    function.for_many_ = FindExactKernel(*op, shape.type(), Extent::kManyElements);
  }
  if (function.for_many_ != nullptr || function.CompileProgram(computation)) return function;

  XL_ASSIGN_OR_RETURN(function.interpreter_, CompileComputation(computation, device));
  if (function.interpreter_->scratch_bytes() > kMaxInterpreterBytes) {
    return Unimplemented("the values of \"", computation.name(), "\" take over ",
                         kMaxInterpreterBytes,
                         " bytes, which is too much to apply to each element");
  }
  for (const HloInstruction* parameter : computation.parameters()) {
    function.operand_widths_.push_back(parameter->shape().byte_size());
  }
  for (const Shape& leaf : shape.Leaves()) function.result_widths_.push_back(leaf.byte_size());
  return function;
}

void ScalarFunction::Interpret(const std::byte* const* operands, std::byte* const* results,
                               int64_t count) const {
  const std::byte** from = XL_STACK_ARRAY(const std::byte*, operand_widths_.size());
  std::byte** to = XL_STACK_ARRAY(std::byte*, result_widths_.size());
  std::byte* scratch = XL_STACK_ARRAY(std::byte, interpreter_->scratch_bytes());
  for (int64_t element = 0; element < count; ++element) {
    for (size_t i = 0; i < operand_widths_.size(); ++i) {
      from[i] = operands[i] + element * operand_widths_[i];
    }
    for (size_t i = 0; i < result_widths_.size(); ++i) {
      to[i] = results[i] + element * result_widths_[i];
    }
    interpreter_->Run({from, to, scratch, nullptr});
  }
}

}  // namespace xla_like::kernels
