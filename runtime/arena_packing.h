// Places blocks with known lifetimes in as little memory as it quickly can.

#ifndef XLA_LIKE_RUNTIME_ARENA_PACKING_H_
#define XLA_LIKE_RUNTIME_ARENA_PACKING_H_

#include <cstdint>
#include <span>
#include <vector>

namespace xla_like::runtime {

// Memory that is needed, or that is vacant, from step `first` to step `last` inclusive.
struct TimedBlock {
  int64_t bytes = 0;
  int64_t alignment = 1;  // A power of two, up to a cache line.
  int32_t first = 0;
  int32_t last = 0;
};

struct Packing {
  static constexpr int32_t kArena = -1;
  struct Place {
    int32_t vacancy = kArena;
    int64_t offset = 0;  // A multiple of a cache line, unless the block is smaller than one.
  };
  std::vector<Place> places;  // One for each block.
  int64_t arena_bytes = 0;
};

// Blocks that are needed at the same step do not overlap. `vacancies` is other memory, which takes
// blocks that fit its size, alignment and time. O(n log n).
Packing PackArena(std::span<const TimedBlock> blocks, std::span<const TimedBlock> vacancies);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_ARENA_PACKING_H_
