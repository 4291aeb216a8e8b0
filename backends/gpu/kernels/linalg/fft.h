// Fourier transforms through cuFFT.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_FFT_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_FFT_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

// Whether cuFFT can take a real array whose rows are `pitch` elements apart.
bool CanHavePitch(const Shape& real, int64_t pitch);
// The distance between the rows of an fft's operand, if that slice is read in place.
int64_t RowPitch(const HloInstruction& slice, FftType type);

// For an fft, or a fusion that FuseFfts made.
void CompileFft(const HloInstruction& instruction, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_FFT_H_
