// Decides which instructions of a computation share a loop.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FUSION_PLAN_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FUSION_PLAN_H_

#include <vector>

#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

// The instructions that one kernel computes, at the place of the first.
struct FusionGroup {
  absl::InlinedVector<HloInstruction*, 8> members;  // From last to first.
  Instructions other_roots;  // The further members that are used outside it, from last to first.
};

// What merely moves data is in every group that reads it. Arithmetic is in one group, which
// evaluates each element once, unless repeating it is cheaper than storing it. Groups go from last
// to first.
std::vector<FusionGroup> PlanFusions(const HloComputation& computation);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FUSION_PLAN_H_
