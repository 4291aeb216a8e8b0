// The passes, one to a file. pipeline.cc says what each does, and gives their order.

#ifndef XLA_LIKE_HLO_PASSES_PASSES_H_
#define XLA_LIKE_HLO_PASSES_PASSES_H_

#include "absl/status/status.h"
#include "xla_like/hlo/passes/pipeline.h"

namespace xla_like {

absl::Status RemoveLayouts(HloModule& module, const PassContext& context);
absl::Status LowerAsyncForms(HloModule& module, const PassContext& context);
absl::Status ExpandScans(HloModule& module, const PassContext& context);
absl::Status InlineCalls(HloModule& module, const PassContext& context);
absl::Status LocalizeShardings(HloModule& module, const PassContext& context);
absl::Status Canonicalize(HloModule& module, const PassContext& context);
absl::Status Simplify(HloModule& module, const PassContext& context);
absl::Status OptimizeLoops(HloModule& module, const PassContext& context);
absl::Status MergeCommonSubexpressions(HloModule& module, const PassContext& context);
absl::Status FoldIntoCollectives(HloModule& module, const PassContext& context);
absl::Status CreateReduceScatters(HloModule& module, const PassContext& context);
absl::Status DistributeFfts(HloModule& module, const PassContext& context);
absl::Status CombineCollectives(HloModule& module, const PassContext& context);
absl::Status DelayUpdates(HloModule& module, const PassContext& context);
absl::Status OverlapCollectives(HloModule& module, const PassContext& context);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PASSES_PASSES_H_
