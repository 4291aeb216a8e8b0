// HLO's elementwise operations on one integer or pred.

#ifndef XLA_LIKE_HLO_ANALYSIS_INTEGER_OPS_H_
#define XLA_LIKE_HLO_ANALYSIS_INTEGER_OPS_H_

#include <cstdint>
#include <optional>
#include <span>

#include "xla_like/hlo/module.h"

namespace xla_like::analysis {

bool HoldsIntegers(const Shape& shape);

// Values are as Literal::GetInteger gives them. Empty for an operation that is not covered, and for
// its edge cases, such as a division by zero. Going through the device's kernels would cost too
// much in a loop.
std::optional<int64_t> Compute(const HloInstruction& instruction,
                               std::span<const int64_t> operands);

}  // namespace xla_like::analysis

#endif  // XLA_LIKE_HLO_ANALYSIS_INTEGER_OPS_H_
