// Convolutions, and the dots that cuBLAS lacks, as the matrix products of device/product.cuh. No
// patches are built: an element is fetched from where it is.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_PRODUCT_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_PRODUCT_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

void CompileConvolution(const HloInstruction& convolution, GpuKernel& kernel);
void CompileDot(const HloInstruction& dot, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_PRODUCT_H_
