// The kernel for a reduce, alone or fused with what it reads.
//
// A team of threads folds one segment of the terms of an output. If there are several segments, a
// second launch folds their results. No atomics are used, so every run gives the same bits.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_FOLD_KERNEL_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_FOLD_KERNEL_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

// Whether it is a reduce of arrays that are not empty, by arithmetic on a few scalars.
bool IsFold(const HloInstruction& instruction);

bool CanFoldInParts(const HloInstruction& fold);

// The first of its KernelRoots is a fold.
absl::Status CompileFold(const HloInstruction& instruction, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_FOLD_KERNEL_H_
