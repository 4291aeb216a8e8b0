// The largest modules that are accepted. Code may rely on these, for recursion and against
// overflow.

#ifndef XLA_LIKE_HLO_SIZE_LIMITS_H_
#define XLA_LIKE_HLO_SIZE_LIMITS_H_

#include <cstdint>

namespace xla_like {

inline constexpr int64_t kMaxTextBytes = int64_t{2} << 30;
inline constexpr int kMaxRank = 64;
// Of one value, and of any one dimension, window, stride or padding.
inline constexpr int64_t kMaxShapeBytes = int64_t{1} << 48;
inline constexpr int kMaxTupleDepth = 64;
// Computations that call computations.
inline constexpr int kMaxCallDepth = 256;
// Also once calls are inlined.
inline constexpr int64_t kMaxInstructions = 10'000'000;
// Replicas times partitions.
inline constexpr int64_t kMaxDevices = int64_t{1} << 20;

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_SIZE_LIMITS_H_
