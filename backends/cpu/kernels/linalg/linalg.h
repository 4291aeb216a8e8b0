// The kernels of linear algebra and of Fourier transforms.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_LINALG_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_LINALG_H_

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {

// No operand of these is empty.
KernelOr CompileDot(const HloInstruction& dot);
KernelOr CompileConvolution(const HloInstruction& convolution);
// Without a matrix product, for a convolution whose groups would fill few of its lanes.
bool SuitsDirectConvolution(const HloInstruction& convolution);
KernelOr CompileDirectConvolution(const HloInstruction& convolution);
KernelOr CompileFft(const HloInstruction& fft);
KernelOr CompileCholesky(const HloInstruction& cholesky);
KernelOr CompileTriangularSolve(const HloInstruction& solve);

// JAX's calls to LAPACK. Any other target is refused by name.
KernelOr CompileLapackCall(const HloInstruction& call);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_LINALG_H_
