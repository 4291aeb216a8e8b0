// Which instructions a chain of transforms can hold.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_MEMBERS_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_MEMBERS_H_

#include <optional>

#include "xla_like/hlo/module.h"

namespace xla_like::kernels::fft {

// The value of a broadcast constant that is real, finite and not zero. It needs no table.
std::optional<double> RealSplat(const HloInstruction& instruction);

// The operand through which a chain would come to `instruction`, if one can hold it at all.
std::optional<int> ChainOperand(const HloInstruction& instruction);

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_MEMBERS_H_
