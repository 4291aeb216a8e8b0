#include "xla_like/backends/cpu/collectives/shm/tuning.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace xla_like::shm {
namespace {

// Some processors and virtual machines do not say.
int64_t CacheBytes(int name, int64_t typical) {
  const int64_t bytes = sysconf(name);
  return bytes > 0 ? bytes : typical;
}

int64_t PowerOfTwoWithin(int64_t bytes, int64_t least, int64_t most) {
  return std::bit_floor<uint64_t>(std::clamp(bytes, least, most));
}

}  // namespace

Tuning Tuning::For(int num_ranks, int cores) {
  using std::chrono_literals::operator""us;
  const int64_t level1 = CacheBytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
  const int64_t level2 = CacheBytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
  const int64_t level3 = CacheBytes(_SC_LEVEL3_CACHE_SIZE, 8 << 20);
  // Ranks that share a core pay a context switch for each step, and so want fewer, larger ones.
  const bool crowded = num_ranks > cores;
  Tuning tuning = {};
  tuning.eager_bytes = PowerOfTwoWithin(crowded ? level1 : level1 / 4, 4 << 10, 64 << 10);
  tuning.slot_bytes =
      PowerOfTwoWithin(std::max<int64_t>(level2 / 4, num_ranks * (8 << 10)), 128 << 10, 2 << 20);
  tuning.cell_bytes = PowerOfTwoWithin((512 << 10) / num_ranks, 512, 32 << 10);
  tuning.streaming_bytes = level3 / num_ranks;
  tuning.brief_spins = crowded ? 0 : 32;
  tuning.wait_policy = {.spin = crowded ? 0us : 5us, .yield = 1000us};
  return tuning;
}

}  // namespace xla_like::shm
