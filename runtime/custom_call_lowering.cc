#include "xla_like/runtime/custom_call_lowering.h"

#include <memory>
#include <utility>

#include "xla_like/core/catching.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/custom_call_options.h"
#include "xla_like/runtime/entry_signature.h"

namespace xla_like::runtime {
namespace {

// Lists the leaves that are arrays, and returns each leaf's position among them.
std::vector<int32_t> KeepArrays(const Shape& shape, const ValueIds& leaves,
                                std::vector<Shape>& shapes, ValueIds& values) {
  std::vector<int32_t> positions;
  for (const Shape& leaf : shape.Leaves()) {
    const ValueId value = leaves[positions.size()];
    positions.push_back(leaf.is_array() ? static_cast<int32_t>(shapes.size()) : kNone);
    if (!leaf.is_array()) continue;
    shapes.push_back(leaf);
    values.push_back(value);
  }
  return positions;
}

absl::StatusOr<CustomCallFunction> FunctionFor(const CustomCallSite& site,
                                               const CustomCallTarget& target) {
  if ((target.run == nullptr) == (target.prepare == nullptr)) {
    return InvalidArgument("expected either `run` or `prepare` in the registered target");
  }
  if (target.run != nullptr) return target.run;
  XL_ASSIGN_OR_RETURN(CustomCallFunction function, Catching([&] { return target.prepare(site); }));
  if (function == nullptr) return InvalidArgument("the target's `prepare` gave no function");
  return function;
}

const HloInstruction* RegisteredCallInside(const HloInstruction& instruction,
                                           const CustomCallTargets& targets) {
  for (const HloComputation* computation : instruction.called()) {
    for (const HloInstruction* inner : computation->instructions()) {
      if (inner->opcode() == HloOpcode::kCustomCall &&
          targets.contains(inner->custom_call().target)) {
        return inner;
      }
    }
  }
  return nullptr;
}

}  // namespace

absl::Status LowerCustomCall(const HloInstruction& call, const CustomCallTarget& target,
                             DeviceGrid grid, RoutineBuilder& builder) {
  XL_ASSIGN_OR_RETURN(CustomCallOptions options, ReadCustomCallOptions(call));
  const Shape operands = TupleOfShapes(call.operands());
  XL_ASSIGN_OR_RETURN(
      const std::vector<int32_t> aliased,
      AliasedLeaves("output_to_operand_aliasing", options.aliases, operands, call.shape()));
  auto prepared = std::make_shared<PreparedCustomCall>(CustomCallSite{
      .instruction = call, .backend_config = std::move(options.backend_config), .grid = grid});
  CustomCallSite& site = prepared->site;
  Step step{.instruction = &call};
  builder.leaves(call) = builder.NewValues(call.shape());
  const std::vector<int32_t> operand_of_leaf =
      KeepArrays(operands, builder.OperandLeaves(call), site.operands, step.reads);
  const std::vector<int32_t> result_of_leaf =
      KeepArrays(call.shape(), builder.leaves(call), site.results, step.writes);
  std::vector<ReadAndWrite> in_place;
  for (size_t leaf = 0; leaf < aliased.size(); ++leaf) {
    if (result_of_leaf[leaf] == kNone) continue;
    const int32_t operand = aliased[leaf] == kNone ? kNone : operand_of_leaf[aliased[leaf]];
    prepared->initial_operands.push_back(operand);
    if (operand != kNone) in_place.push_back({operand, builder.leaves(call)[leaf]});
  }
  // A token has no memory through which the plan could see the order that it asks for.
  const bool has_token =
      site.operands.size() + site.results.size() < operand_of_leaf.size() + result_of_leaf.size();
  step.ordered = call.custom_call().has_side_effect || has_token;
  XL_ASSIGN_OR_RETURN(prepared->function, FunctionFor(site, target));
  step.action = CustomCallAction{std::move(prepared)};
  builder.Add(std::move(step), in_place);
  return absl::OkStatus();
}

absl::Status ExplainMissingKernel(const HloInstruction& instruction,
                                  const CustomCallTargets& targets, const absl::Status& refusal) {
  if (!absl::IsUnimplemented(refusal)) return refusal;
  if (const HloInstruction* inner = RegisteredCallInside(instruction, targets)) {
    return Unimplemented("the registered custom call \"", inner->custom_call().target,
                         "\" takes whole arrays, so it cannot be in a computation that is applied "
                         "to elements");
  }
  const bool is_unknown = instruction.opcode() == HloOpcode::kCustomCall &&
                          !targets.contains(instruction.custom_call().target);
  if (!is_unknown || targets.empty()) return refusal;
  std::string names;
  for (const auto& [name, target] : targets)
    absl::StrAppend(&names, names.empty() ? "" : ", ", name);
  return Unimplemented(refusal.message(), "; the registered ones are ", names);
}

}  // namespace xla_like::runtime
