// The kernel for reductions along rows and the arithmetic around them. A team of threads keeps each
// row in registers.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_ROW_KERNEL_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_ROW_KERNEL_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

// Those over 1. The last is the row.
Dims LongDims(const Shape& shape);

// For a fusion that FuseRows made.
absl::Status CompileRows(const HloInstruction& fusion, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_ROW_KERNEL_H_
