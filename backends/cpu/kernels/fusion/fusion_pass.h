// Replaces each group of fusion_plan.h with a fusion instruction.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FUSION_PASS_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FUSION_PASS_H_

#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

void FormFusions(HloComputation& computation);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FUSION_PASS_H_
