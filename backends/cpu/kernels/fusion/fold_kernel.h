// The kernel for a reduce by one associative operation, alone or fused with what it reads.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FOLD_KERNEL_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FOLD_KERNEL_H_

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {

// Whether it is such a reduce, of an array that is not empty.
bool IsFold(const HloInstruction& instruction);

// Whether the input of a fold may be taken in several boxes, as a fused concatenate or pad needs.
bool CanFoldInParts(const HloInstruction& fold);

// The first of its KernelRoots is a fold.
KernelOr CompileFold(const HloInstruction& instruction);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_FOLD_KERNEL_H_
