#include "xla_like/programs/fft/lengths.h"

#include <algorithm>
#include <bit>

#include "xla_like/core/alignment.h"

namespace xla_like::programs {

int64_t NextFastLength(int64_t length) {
  const auto doubled = [length](int64_t odd) {
    return odd * static_cast<int64_t>(std::bit_ceil<uint64_t>(CeilDiv(length, odd)));
  };
  int64_t best = doubled(1);
  for (int64_t sevens = 1; sevens < best; sevens *= 7) {
    for (int64_t fives = sevens; fives < best; fives *= 5) {
      for (int64_t odd = fives; odd < best; odd *= 3) best = std::min(best, doubled(odd));
    }
  }
  return best;
}

}  // namespace xla_like::programs
