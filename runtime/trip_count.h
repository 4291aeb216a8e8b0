// How often a loop runs, where its text alone decides that.

#ifndef XLA_LIKE_RUNTIME_TRIP_COUNT_H_
#define XLA_LIKE_RUNTIME_TRIP_COUNT_H_

#include <cstdint>
#include <optional>

#include "xla_like/hlo/module.h"

namespace xla_like::runtime {

// Knows loops that step an integer by a constant, from one constant until it passes another.
std::optional<int64_t> KnownTripCount(const HloInstruction& loop);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_TRIP_COUNT_H_
