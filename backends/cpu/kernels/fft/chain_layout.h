// Decides how a chain meets memory: which digit runs across the lanes of each pass, which passes
// follow one another in cache, and the layouts between them. It depends on the chain alone.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_LAYOUT_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "xla_like/backends/cpu/kernels/fft/chain.h"

namespace xla_like::kernels::fft {

inline constexpr Digit kNoDigit = -1;

// What a digit's value adds to an address. It may be cut into blocks that lie apart.
struct Placement {
  int64_t At(int64_t value) const {
    const int64_t block = value >> block_bits;
    return block * block_stride + (value - (block << block_bits)) * stride;
  }
  bool operator==(const Placement&) const = default;

  int64_t stride = 0;
  int block_bits = 63;
  int64_t block_stride = 0;
};

struct ArrayLayout {
  static ArrayLayout RowMajor(const DigitTree& tree, const Digits& order, int64_t element_bytes);

  Placement operator[](Digit digit) const {
    return digit == kNoDigit ? Placement() : placements[digit];
  }
  // `index` is a number that `digits` spell.
  int64_t OffsetOf(const DigitTree& tree, const Digits& digits, int64_t index) const;
  // Whether each value of `digits` selects the same bytes in both.
  bool Matches(const ArrayLayout& other, const Digits& digits) const;

  std::vector<Placement> placements;  // By digit. One that the array lacks adds nothing.
  int64_t bytes = 0;
};

struct PassLayout {
  Digit lane = kNoDigit;
  int64_t band_lanes = 0;  // A whole number of tiles.
};

// Passes from `begin` to `end`, of which only the last may exchange. If there are several, they all
// run for one value of the `outer` digits before the next, and the arrays between them lack those.
struct StageLayout {
  size_t begin, end;
  Digits outer;
};

struct ChainLayout {
  std::vector<PassLayout> passes;
  std::vector<StageLayout> stages;
  std::vector<ArrayLayout> arrays;  // The input, and what each pass writes.
};

// `may_grow` if the first array between stages may be a little larger than the input.
ChainLayout LayOutChain(const Chain& chain, bool may_grow = false);

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_LAYOUT_H_
