// The way in for FFTW, which is GPL and so is linked apart from the rest.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_FFT_LIBRARY_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_FFT_LIBRARY_H_

#include "xla_like/backends/cpu/kernels/linalg/linalg.h"

namespace xla_like::kernels {

using FftLibrary = KernelOr (*)(const HloInstruction& fft);

// From now on, `library` compiles the transforms that were not fused.
void RegisterFftLibrary(FftLibrary library);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_FFT_LIBRARY_H_
