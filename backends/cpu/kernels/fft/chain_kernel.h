// Compiles the fusions that FuseFftChains forms.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_KERNEL_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_KERNEL_H_

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {

absl::StatusOr<FusedStages> CompileFftStages(const HloInstruction& fusion);

// For a chain with no all-to-all, or for an fft by itself.
KernelOr CompileFftChain(const HloInstruction& fusion);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_KERNEL_H_
