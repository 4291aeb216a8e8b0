#include "xla_like/tests/passes/comparison.h"

#include <random>

#include "xla_like/hlo/parser.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/loaded_executable.h"

namespace xla_like {
namespace {

absl::StatusOr<std::unique_ptr<HloModule>> ModuleAfter(absl::string_view text,
                                                       PipelineOptions passes) {
  passes.verify_each_pass = true;
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, ParseModule(text));
  XL_ASSIGN_OR_RETURN(const std::string after,
                      ModuleTextAfterPasses(std::move(module), {.passes = passes}));
  return ParseModule(after);
}

}  // namespace

absl::StatusOr<RankResults> RunOnSampleInputs(absl::string_view text,
                                              const PipelineOptions& passes) {
  XL_ASSIGN_OR_RETURN(const auto module, ModuleAfter(text, passes));
  XL_ASSIGN_OR_RETURN(const DeviceGrid grid, InferDeviceGrid(*module));
  std::mt19937 random(1);
  RankResults arguments(grid.size());
  for (std::vector<Literal>& rank : arguments) {
    for (const HloInstruction* parameter : module->entry()->parameters()) {
      Literal& values = rank.emplace_back(parameter->shape());
      for (int64_t i = 0; i < values.shape().element_count(); ++i) {
        values.SetInteger(i, static_cast<int64_t>(random() % 19) - 9);
      }
    }
  }
  return RunOnThreads(text, arguments, {.passes = passes});
}

::testing::AssertionResult SameResults(absl::string_view text, const PipelineOptions& a,
                                       const PipelineOptions& b) {
  const absl::StatusOr<RankResults> first = RunOnSampleInputs(text, a);
  const absl::StatusOr<RankResults> second = RunOnSampleInputs(text, b);
  if (!first.ok() || !second.ok()) {
    return IsOk(first.ok() ? second.status() : first.status()) << "\n" << text;
  }
  for (size_t rank = 0; rank < first->size(); ++rank) {
    for (size_t i = 0; i < (*first)[rank].size(); ++i) {
      if ((*first)[rank][i] == (*second)[rank][i]) continue;
      return ::testing::AssertionFailure()
             << "result " << i << " of rank " << rank << " is " << PrintLiteral((*first)[rank][i])
             << " or " << PrintLiteral((*second)[rank][i]) << " in\n"
             << text;
    }
  }
  return ::testing::AssertionSuccess();
}

std::string OpcodesAfter(absl::string_view text, const PipelineOptions& passes,
                         absl::string_view computation) {
  const auto module = ModuleAfter(text, passes);
  if (!module.ok()) return module.status().ToString();
  std::string opcodes;
  for (const HloComputation* candidate : (*module)->Computations()) {
    if (candidate->name() != computation) continue;
    for (const HloInstruction* x : candidate->instructions()) {
      if (x->opcode() == HloOpcode::kParameter || x->opcode() == HloOpcode::kConstant) continue;
      absl::StrAppend(&opcodes, opcodes.empty() ? "" : " ", HloOpcodeName(x->opcode()));
    }
  }
  return opcodes;
}

}  // namespace xla_like
