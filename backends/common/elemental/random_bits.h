// XLA's two counter-based generators, bit for bit. They are those of Salmon and others, "Parallel
// random numbers: as easy as 1, 2, 3". The first word of the state is the key.

#ifndef XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_RANDOM_BITS_H_
#define XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_RANDOM_BITS_H_

#include "absl/status/statusor.h"
#include "xla_like/backends/common/elemental/graph.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

// The graphs of an rng-bit-generator. The first two read the state as their operand.
struct RandomBits {
  Graph next_state{{}};
  Graph bits{{}};
  // Where the last counters give too many values, `bits` fills this much scratch memory, and `trim`
  // copies the result from there.
  int64_t scratch_bytes = 0;
  Graph trim{{}};
};

absl::StatusOr<RandomBits> EmitRandomBits(const HloInstruction& generator);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_RANDOM_BITS_H_
