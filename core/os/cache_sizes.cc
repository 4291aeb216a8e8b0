#include "xla_like/core/os/cache_sizes.h"

#include <algorithm>
#include <bit>
#include <fstream>

#include "absl/strings/str_cat.h"

namespace xla_like {
namespace {

// The C library may give a whole socket's caches instead.
std::ifstream CacheFile(int index, absl::string_view name) {
  return std::ifstream(absl::StrCat("/sys/devices/system/cpu/cpu0/cache/index", index, "/", name));
}

int64_t CacheBytes(int index, int64_t typical) {
  int64_t kibibytes = 0;
  return CacheFile(index, "size") >> kibibytes ? kibibytes << 10 : typical;
}

int CoresSharingCache(int index) {
  std::ifstream mask = CacheFile(index, "shared_cpu_map");
  int cores = 0;
  for (uint32_t word = 0; mask >> std::hex >> word; mask.ignore()) cores += std::popcount(word);
  return cores;
}

}  // namespace

const CacheSizes& CacheSizes::OfThisHost() {
  static const CacheSizes sizes = {CacheBytes(0, 32 << 10), CacheBytes(2, 512 << 10),
                                   CacheBytes(3, 8 << 20), CoresSharingCache(3)};
  return sizes;
}

int64_t CacheSizes::Level3Share(int ranks, int cores) const {
  return level3 * std::clamp(level3_cores > 0 ? cores / level3_cores : 1, 1, ranks) / ranks;
}

}  // namespace xla_like
