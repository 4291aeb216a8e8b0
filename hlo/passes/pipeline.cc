#include "xla_like/hlo/passes/pipeline.h"

#include <algorithm>

#include "xla_like/core/status.h"
#include "xla_like/hlo/passes/passes.h"
#include "xla_like/hlo/passes/rewriting.h"
#include "xla_like/hlo/verifier.h"

namespace xla_like {
namespace {

absl::Status RemoveAllDeadCode(HloModule& module, const PassContext& /*context*/) {
  RemoveDeadCode(module);
  return absl::OkStatus();
}

constexpr HloPass kPasses[] = {
    {"layouts", "Turns bitcasts into transposes and reshapes, and drops layouts", true,
     RemoveLayouts},
    {"async", "Turns each start/done pair into the plain operation", true, LowerAsyncForms},
    {"inline", "Inlines calls and fusions", true, InlineCalls},
    {"shardings", "Gives a module of shard_maps per-device shapes", true, LocalizeShardings},
    {"canonicalize", "Removes copies, and expands known custom calls and rare spellings", true,
     Canonicalize},
    {"dead-code", "Removes what has no use and no effect", false, RemoveAllDeadCode},
    {"simplify", "Folds constants, and applies algebraic rules", false, Simplify},
    {"loops", "Drops unused loop state, and moves invariants in or out", false, OptimizeLoops},
    {"cse", "Merges instructions that compute the same value", false, MergeCommonSubexpressions},
    {"reduce-scatter", "Turns an all-reduce and a slice by rank into a reduce-scatter", false,
     CreateReduceScatters},
    {"distribute-fft", "Turns all-gathers, an fft and a slice by rank into ffts and all-to-alls",
     false, DistributeFfts},
    {"fold-collectives", "Folds slices, transposes and converts into collectives", false,
     FoldIntoCollectives},
    {"simplify-again", "Simplifies what the passes since the first time have exposed", false,
     Simplify},
    {"combine", "Joins small independent collectives", false, CombineCollectives},
    {"delay-updates", "Puts an update of an array after its other readers", false, DelayUpdates},
    {"overlap", "Starts collectives early and uses their results late", false, OverlapCollectives},
};

absl::Status CheckName(absl::string_view name, bool may_be_required) {
  std::string known;
  for (const HloPass& pass : kPasses) {
    if (pass.required && !may_be_required) continue;
    if (pass.name == name) return absl::OkStatus();
    absl::StrAppend(&known, known.empty() ? "" : ", ", pass.name);
  }
  return InvalidArgument("expected the name of a pass", may_be_required ? "" : " that is optional",
                         " (", known, "), found \"", name, "\"");
}

}  // namespace

absl::Span<const HloPass> AllPasses() { return kPasses; }

absl::Status RunPasses(HloModule& module, const PassContext& context,
                       const PipelineOptions& options) {
  for (const std::string& name : options.disabled) XL_RETURN_IF_ERROR(CheckName(name, false));
  if (!options.stop_after.empty()) XL_RETURN_IF_ERROR(CheckName(options.stop_after, true));
  module.mutable_header().replica_count = context.grid.replicas;
  module.mutable_header().num_partitions = context.grid.partitions;
  for (const HloPass& pass : kPasses) {
    const bool wanted = options.optimize && std::ranges::count(options.disabled, pass.name) == 0;
    if (pass.required || wanted) {
      XL_RETURN_IF_ERROR(pass.run(module, context));
      if (options.verify_each_pass) {
        XL_RETURN_IF_ERROR(WithContext(VerifyModule(module, context.grid), "after ", pass.name));
      }
    }
    if (pass.name == options.stop_after) break;
  }
  module.Compact();
  module.UniquifyNames();
  return absl::OkStatus();
}

}  // namespace xla_like
