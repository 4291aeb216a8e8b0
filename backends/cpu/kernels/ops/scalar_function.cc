#include "xla_like/backends/cpu/kernels/ops/scalar_function.h"

#include "xla_like/backends/common/elemental/elementwise.h"
#include "xla_like/backends/cpu/kernels/ops/interpreter.h"

namespace xla_like::kernels {
namespace {

// The interpreter's values are on the stack.
constexpr int64_t kMaxInterpreterBytes = 1 << 20;

Access DenseAccess(size_t buffer, ElementType type) {
  return {.buffer = static_cast<int32_t>(buffer), .strides = {ByteWidth(type)}};
}

}  // namespace

bool ScalarFunction::CompileProgram(const HloComputation& computation) {
  Graph graph({2 * kMaxTileElements});
  std::vector<Element> arguments;
  for (const HloInstruction* parameter : computation.parameters()) {
    const ElementType type = parameter->shape().type();
    arguments.push_back(LoadElement(graph, type, DenseAccess(arguments.size(), type)));
  }
  const std::optional<ScalarValues> values = EmitScalars(computation, graph, arguments);
  if (!values) return false;
  const auto& results = (*values)[computation.root()->id()];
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
