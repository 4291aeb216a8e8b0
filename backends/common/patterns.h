// What every device asks about instructions before it picks a kernel.

#ifndef XLA_LIKE_BACKENDS_COMMON_PATTERNS_H_
#define XLA_LIKE_BACKENDS_COMMON_PATTERNS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

// The entry and what its control flow calls, as opposed to reducers and the like.
std::vector<HloComputation*> ScheduledComputations(const HloModule& module);

// Whether the result is empty, or is zeros because it is a sum of nothing.
bool HasNothingToCompute(const HloInstruction& instruction);

// The type in which a dot or a convolution is summed: a lane type, or a complex one.
ElementType AccumulationType(const HloInstruction& product);

// The dimension of a cumulative sum or the like, which JAX writes as windows that each reach from
// an element to one end of the array. Done window by window, it would take quadratic time.
std::optional<int64_t> ScanDimension(const HloInstruction& reduce);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_PATTERNS_H_
