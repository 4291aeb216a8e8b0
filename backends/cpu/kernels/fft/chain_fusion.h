// Fuses each fft with the all-to-alls, layout operations and products around it.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_FUSION_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_FUSION_H_

#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

// `computations` are the module's entry and what its control flow calls.
void FuseFftChains(const HloModule& module, absl::Span<HloComputation* const> computations);

inline bool IsFftChain(const HloInstruction& instruction) {
  return instruction.opcode() == HloOpcode::kFusion &&
         instruction.fusion_kind() == FusionKind::kCustom;
}

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_FUSION_H_
