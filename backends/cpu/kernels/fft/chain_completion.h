// What is left to work out once all of a chain's instructions have been traced.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_COMPLETION_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_COMPLETION_H_

#include "xla_like/backends/cpu/kernels/fft/chain.h"

namespace xla_like::kernels::fft {

// Simplifies the digits, fills in each pass's batch, and lets the first transform gather if it can.
void CompleteChain(Chain& chain);

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_COMPLETION_H_
