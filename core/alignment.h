// Sizes that memory is laid out by.

#ifndef XLA_LIKE_CORE_ALIGNMENT_H_
#define XLA_LIKE_CORE_ALIGNMENT_H_

#include <cstdint>

namespace xla_like {

inline constexpr int64_t kCacheLineBytes = 64;

constexpr int64_t CeilDiv(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t RoundUp(int64_t value, int64_t unit) { return CeilDiv(value, unit) * unit; }

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_ALIGNMENT_H_
