// The processor's data caches, as the kernel describes them.

#ifndef XLA_LIKE_CORE_OS_CACHE_SIZES_H_
#define XLA_LIKE_CORE_OS_CACHE_SIZES_H_

#include <cstdint>

namespace xla_like {

// Those of one core. Some processors and virtual machines do not say, and get typical sizes.
struct CacheSizes {
  static const CacheSizes& OfThisHost();

  // What each of `ranks` can count on, if they run on `cores` between them.
  int64_t Level3Share(int ranks, int cores) const;

  int64_t level1, level2, level3;
  int level3_cores;  // How many share it; 0 if that is not known.
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_CACHE_SIZES_H_
