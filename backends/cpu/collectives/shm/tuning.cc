#include "xla_like/backends/cpu/collectives/shm/tuning.h"

#include <algorithm>
#include <bit>
#include <fstream>

#include "absl/strings/str_cat.h"

namespace xla_like::shm {
namespace {

// The kernel describes the caches of one core. The C library may give a whole socket's instead.
std::ifstream CacheFile(int index, absl::string_view name) {
  return std::ifstream(absl::StrCat("/sys/devices/system/cpu/cpu0/cache/index", index, "/", name));
}

// Some processors and virtual machines do not say.
int64_t CacheBytes(int index, int64_t typical) {
  int64_t kibibytes = 0;
  return CacheFile(index, "size") >> kibibytes ? kibibytes << 10 : typical;
}

int CoresSharingCache(int index) {
  std::ifstream mask = CacheFile(index, "shared_cpu_map");
  int cores = 0;
  for (uint32_t word = 0; mask >> std::hex >> word; mask.ignore()) cores += std::popcount(word);
  return cores > 0 ? cores : kMaxRanksOnHost;
}

int64_t PowerOfTwoWithin(int64_t bytes, int64_t least, int64_t most) {
  return std::bit_floor<uint64_t>(std::clamp(bytes, least, most));
}

}  // namespace

Tuning Tuning::For(int num_ranks, int cores, bool crowded) {
  using std::chrono_literals::operator""us;
  static const int64_t level1 = CacheBytes(0, 32 << 10);
  static const int64_t level2 = CacheBytes(2, 512 << 10);
  static const int64_t level3 = CacheBytes(3, 8 << 20);
  static const int level3_cores = CoresSharingCache(3);
  // Ranks that share a core pay a context switch for each step, and so want fewer, larger ones.
  Tuning tuning = {.crowded = crowded};
  tuning.eager_bytes = PowerOfTwoWithin(crowded ? level1 : level1 / 4, 4 << 10, 64 << 10);
  tuning.slot_bytes =
      PowerOfTwoWithin(std::max<int64_t>(level2 / 4, num_ranks * (8 << 10)), 128 << 10, 2 << 20);
  tuning.cell_bytes = PowerOfTwoWithin((512 << 10) / num_ranks, 512, 32 << 10);
  tuning.streaming_bytes = level3 * std::clamp(cores / level3_cores, 1, num_ranks) / num_ranks;
  tuning.brief_spins = crowded ? 0 : 32;
  tuning.wait_policy = {.spin = crowded ? 0us : 5us, .yield = 1000us};
  return tuning;
}

}  // namespace xla_like::shm
