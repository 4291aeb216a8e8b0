#include "xla_like/backends/cpu/collectives/shm/tuning.h"

#include <algorithm>
#include <bit>

#include "xla_like/core/os/cache_sizes.h"

namespace xla_like::shm {
namespace {

int64_t PowerOfTwoWithin(int64_t bytes, int64_t least, int64_t most) {
  return std::bit_floor<uint64_t>(std::clamp(bytes, least, most));
}

}  // namespace

Tuning Tuning::For(int num_ranks, int cores, bool crowded) {
  using std::chrono_literals::operator""us;
  const CacheSizes& caches = CacheSizes::OfThisHost();
  // Ranks that share a core pay a context switch for each step, and so want fewer, larger ones.
  Tuning tuning = {.crowded = crowded};
  tuning.eager_bytes =
      PowerOfTwoWithin(crowded ? caches.level1 : caches.level1 / 4, 4 << 10, 64 << 10);
  tuning.slot_bytes = PowerOfTwoWithin(std::max<int64_t>(caches.level2 / 4, num_ranks * (8 << 10)),
                                       128 << 10, 2 << 20);
  tuning.cell_bytes = PowerOfTwoWithin((512 << 10) / num_ranks, 512, 32 << 10);
  tuning.streaming_bytes = caches.Level3Share(num_ranks, cores);
  tuning.brief_spins = crowded ? 0 : 32;
  tuning.wait_policy = {.spin = crowded ? 0us : 5us, .yield = 1000us};
  return tuning;
}

}  // namespace xla_like::shm
