// Fourier transforms through cuFFT.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_FFT_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_FFT_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

// For an fft, or a fusion that FuseFfts made.
void CompileFft(const HloInstruction& instruction, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_FFT_H_
