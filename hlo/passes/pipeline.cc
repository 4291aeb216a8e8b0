#include "xla_like/hlo/passes/pipeline.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "absl/strings/str_join.h"
#include "xla_like/core/catching.h"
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
    {"scans", "Turns each scan into a reduce-window or a loop", true, ExpandScans},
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

// Where a custom pass goes by default.
absl::string_view LastRequiredPass() {
  return std::find_if(std::rbegin(kPasses), std::rend(kPasses), std::mem_fn(&HloPass::required))
      ->name;
}

absl::Status CheckName(absl::string_view name, bool may_be_required,
                       absl::Span<const CustomPass> custom) {
  std::vector<absl::string_view> known;
  for (const HloPass& pass : kPasses) {
    if (may_be_required || !pass.required) known.push_back(pass.name);
  }
  for (const CustomPass& pass : custom) known.emplace_back(pass.name);
  if (std::ranges::count(known, name) > 0) return absl::OkStatus();
  return InvalidArgument("expected the name of a pass", may_be_required ? "" : " that is optional",
                         " (", absl::StrJoin(known, ", "), "), found \"", name, "\"");
}

absl::Status CheckCustomPass(const CustomPass& pass, absl::Span<const CustomPass> earlier) {
  if (pass.name.empty() || CheckName(pass.name, true, earlier).ok()) {
    return InvalidArgument("expected a name that no other pass has");
  }
  if (pass.run == nullptr) return InvalidArgument("expected a function to run");
  if (!pass.before.empty() && !pass.after.empty()) {
    return InvalidArgument("expected a place before or after a pass, found both");
  }
  const std::string place = pass.before + pass.after;
  return place.empty() ? absl::OkStatus() : CheckName(place, true, {});
}

absl::Status CheckOptions(const PipelineOptions& options) {
  const absl::Span<const CustomPass> custom = options.custom;
  for (size_t i = 0; i < custom.size(); ++i) {
    XL_RETURN_IF_ERROR(WithContext(CheckCustomPass(custom[i], custom.first(i)), "the pass \"",
                                   custom[i].name, "\""));
  }
  for (const std::string& name : options.disabled)
    XL_RETURN_IF_ERROR(CheckName(name, false, custom));
  return options.stop_after.empty() ? absl::OkStatus()
                                    : CheckName(options.stop_after, true, custom);
}

class Pipeline {
 public:
  Pipeline(HloModule& module, const PassContext& context, const PipelineOptions& options)
      : module_(module), context_(context), options_(options) {}

  absl::Status Run() {
    for (const HloPass& pass : kPasses) {
      XL_RETURN_IF_ERROR(RunCustomPasses(pass.name, ""));
      if (stopped_) break;
      if (pass.required || (options_.optimize && IsEnabled(pass.name)))
        XL_RETURN_IF_ERROR(RunBuiltIn(pass));
      stopped_ = pass.name == options_.stop_after;
      XL_RETURN_IF_ERROR(RunCustomPasses("", pass.name));
    }
    return absl::OkStatus();
  }

 private:
  bool IsEnabled(absl::string_view name) const {
    return std::ranges::count(options_.disabled, name) == 0;
  }

  absl::Status RunBuiltIn(const HloPass& pass) {
    XL_RETURN_IF_ERROR(pass.run(module_, context_));
    // Shapes become per-device once.
    if (pass.required && pass.run != LocalizeShardings) to_repeat_.push_back(&pass);
    if (!options_.verify_each_pass) return absl::OkStatus();
    return WithContext(VerifyModule(module_, context_.grid), "after ", pass.name);
  }

  absl::Status RunCustomPasses(absl::string_view before, absl::string_view after) {
    for (const CustomPass& pass : options_.custom) {
      const bool has_place = !pass.before.empty() || !pass.after.empty();
      const bool is_here =
          has_place ? pass.before == before && pass.after == after : after == LastRequiredPass();
      if (stopped_ || !is_here) continue;
      if (IsEnabled(pass.name))
        XL_RETURN_IF_ERROR(WithContext(RunCustom(pass), "the pass \"", pass.name, "\""));
      stopped_ = pass.name == options_.stop_after;
    }
    return absl::OkStatus();
  }

  absl::Status RunCustom(const CustomPass& pass) {
    XL_RETURN_IF_ERROR(Catching([&] { return pass.run(module_, context_); }));
    XL_RETURN_IF_ERROR(
        WithContext(VerifyModule(module_, context_.grid), "it left an invalid module"));
    for (const HloPass* required : to_repeat_) XL_RETURN_IF_ERROR(required->run(module_, context_));
    return absl::OkStatus();
  }

  HloModule& module_;
  const PassContext& context_;
  const PipelineOptions& options_;
  std::vector<const HloPass*> to_repeat_;
  bool stopped_ = false;
};

}  // namespace

absl::Span<const HloPass> AllPasses() { return kPasses; }

absl::Status RunPasses(HloModule& module, const PassContext& context,
                       const PipelineOptions& options) {
  XL_RETURN_IF_ERROR(CheckOptions(options));
  module.mutable_header().replica_count = context.grid.replicas;
  module.mutable_header().num_partitions = context.grid.partitions;
  XL_RETURN_IF_ERROR(Pipeline(module, context, options).Run());
  module.Compact();
  module.UniquifyNames();
  return absl::OkStatus();
}

}  // namespace xla_like
