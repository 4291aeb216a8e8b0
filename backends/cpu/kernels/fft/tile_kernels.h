// The vector loops of the FFT. They work on tiles: a tile is an array of cache lines, and a line
// holds the same element of several transforms, one in each lane. So a butterfly never moves data
// between lanes, and any reordering of elements is only a table of lines.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TILE_KERNELS_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TILE_KERNELS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "xla_like/core/alignment.h"

namespace xla_like::kernels::fft {

// The same on every processor, so that all ranks lay out their data alike.
inline constexpr int64_t kLineBytes = kCacheLineBytes;
inline constexpr int kMaxTilesInBand = 16;
inline constexpr int kMaxRadix = 101;

// Places in a tile, in bytes.
using Places = std::vector<int32_t>;

// Four reals (a, b, c, d) for each factor, which turns (x, y) into (ax + cy, by + dx).
using Factors = std::vector<std::byte>;

// Tiles that are loaded and stored together, so that strided memory is used in longer runs.
struct Band {
  std::byte* tiles;
  int64_t tile_pitch;
  int64_t lanes;                               // Only the last tile may be partly filled.
  std::array<int64_t, kMaxTilesInBand> bases;  // Where each tile's first lane begins in memory.
};

// Which places in a tile correspond to which offsets from its base in memory.
struct Transfer {
  enum class Mode : uint8_t {
    kLanes,  // Lanes adjoin in memory.
    kRuns,   // The first `in_runs` entries come in runs that adjoin and fill a line.
    kReals,  // Entries are single reals.
  };

  Mode mode = Mode::kRuns;
  Places places;
  std::vector<int64_t> offsets;
  int64_t in_runs = 0;
  int64_t lane_stride = 0;
  bool whole_lines = false;  // Whether vectors are aligned in memory if the bases are.
};

// Memory to fetch while butterflies keep the processor busy: the same lines from several bases.
struct Prefetch {
  void Refill() {
    if (next != end || waiting == 0) return;
    base = bases[--waiting];
    next = begin;
  }

  const std::byte* base = nullptr;
  const int64_t *begin = nullptr, *next = nullptr, *end = nullptr;
  const std::byte* const* bases = nullptr;
  int waiting = 0;
};

// One level of decimation in frequency, in place, over consecutive blocks of a tile.
struct Butterflies {
  int radix;
  int64_t first, blocks, block_pitch;
  int64_t count, stride;      // Of the butterflies in a block, and between the legs of one.
  const int32_t* places;      // Of each butterfly in its block.
  const std::byte* twiddles;  // radix - 1 factors for each butterfly, if there are several.
  const std::byte* roots;     // Of unity, for an odd radix.
  int64_t prefetches;         // For each butterfly.
};

// Two lines and a factor for each entry.
struct LinePairs {
  Places first, second;
  Factors factors;
};

struct TileKernels {
  void (*load)(const Transfer&, const Band&, const std::byte* memory);
  // With `stream`, aligned vectors bypass the caches, and the caller owes a FinishStreaming.
  void (*store)(const Transfer&, const Band&, std::byte* memory, double scale, bool stream);
  void (*butterflies)(const Butterflies&, std::byte* tile, Prefetch&);
  // second = first * factor.
  void (*map)(const LinePairs&, std::byte* tile);
  // With e = first + conj(second) and o = (first - conj(second)) * factor, first = e + o and
  // second = conj(e - o). This relates a real transform to the complex one of half its length.
  void (*untangle)(const LinePairs&, std::byte* tile);
  // first *= second, a line of `table`.
  void (*multiply)(const LinePairs&, std::byte* tile, const std::byte* table);
};

// `element_bytes` is that of c64 or of c128.
TileKernels TileKernelsFor(int64_t element_bytes);

void FinishStreaming();

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TILE_KERNELS_H_
