// Replaces each group of fusion_plan.h with a fusion instruction.

#ifndef XLA_LIKE_BACKENDS_COMMON_FUSION_FUSION_PASS_H_
#define XLA_LIKE_BACKENDS_COMMON_FUSION_FUSION_PASS_H_

#include <vector>

#include "xla_like/backends/common/fusion/fusion_plan.h"

namespace xla_like::kernels {

void FormFusions(HloComputation& computation, const FusionRules& rules);

// The same for groups that are chosen otherwise, also from last to first.
void FuseGroups(HloComputation& computation, const std::vector<FusionGroup>& groups,
                FusionKind kind);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_FUSION_FUSION_PASS_H_
