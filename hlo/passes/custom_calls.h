// The custom calls that stand for ordinary operations.

#ifndef XLA_LIKE_HLO_PASSES_CUSTOM_CALLS_H_
#define XLA_LIKE_HLO_PASSES_CUSTOM_CALLS_H_

#include "absl/status/statusor.h"
#include "xla_like/hlo/builder.h"

namespace xla_like {

// What replaces `call`, or null for a target that is not known here.
absl::StatusOr<HloInstruction*> ExpandCustomCall(HloBuilder& builder, const HloInstruction& call);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PASSES_CUSTOM_CALLS_H_
