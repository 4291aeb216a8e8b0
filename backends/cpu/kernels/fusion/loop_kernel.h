// The kernel for elementwise instructions and those that move data, fused or alone.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_LOOP_KERNEL_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_LOOP_KERNEL_H_

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {

// The first of its KernelRoots is a loop instruction or a dynamic-update-slice.
KernelOr CompileLoop(const HloInstruction& instruction);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_LOOP_KERNEL_H_
