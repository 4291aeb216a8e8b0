// Moves bands of tiles from and to strided memory.

#if defined(XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFERS_INL_H_
#undef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFERS_INL_H_
#else
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFERS_INL_H_
#endif

#include <algorithm>
#include <cstring>

#include "hwy/highway.h"
#include "xla_like/backends/cpu/kernels/fft/complex_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::kernels::fft::HWY_NAMESPACE {

enum class Direction { kLoad, kStore, kStream };

template <typename C, Direction kDirection>
class Mover {
 public:
  Mover(const Transfer& transfer, std::byte* memory, double scale)
      : places_(transfer.places.data()),
        offsets_(transfer.offsets.data()),
        count_(static_cast<int64_t>(transfer.places.size())),
        lane_stride_(transfer.lane_stride),
        memory_(memory),
        scale_(static_cast<Real>(scale)) {}

  // By value, so that no store can change the members.
  static HWY_NOINLINE void Move(const Mover self, const Transfer& transfer, const Band& band) {
    const int64_t full_tiles = band.lanes / C::kInLine;
    if (transfer.mode == Transfer::Mode::kLanes) self.MoveLanes(band, full_tiles);
    for (int64_t index = 0; index * C::kInLine < band.lanes; ++index) {
      std::byte* const tile = band.tiles + index * band.tile_pitch;
      std::byte* const base = self.memory_ + band.bases[index];
      const int64_t lanes = std::min(band.lanes - index * C::kInLine, C::kInLine);
      if (transfer.mode == Transfer::Mode::kReals) {
        self.template MoveScalars<1>(tile, base, lanes, 0);
      } else if (index == full_tiles) {
        self.template MoveScalars<2>(tile, base, lanes, 0);
      } else if (transfer.mode == Transfer::Mode::kRuns) {
        self.MoveRuns(tile, base, transfer.in_runs);
        self.template MoveScalars<2>(tile, base, lanes, transfer.in_runs);
      }
    }
  }

 private:
  using Real = typename C::Real;
  using V = typename C::V;
  static constexpr bool kLoads = kDirection == Direction::kLoad;
  // The hardware does not follow large strides.
  static constexpr int64_t kEntriesAhead = 32;

  HWY_INLINE V Read(const std::byte* in_tile, const std::byte* in_memory) const {
    return kLoads ? C::Load(in_memory) : C::Load(in_tile) * C::Pair(scale_, scale_);
  }
  HWY_INLINE void Write(V value, std::byte* in_tile, std::byte* in_memory) const {
    if constexpr (kDirection == Direction::kStream) return C::Stream(value, in_memory);
    C::Store(value, kLoads ? in_tile : in_memory);
  }

  HWY_INLINE void MoveLanes(const Band& band, int64_t tiles) const {
    std::byte* const first_tile = band.tiles;
    const int64_t tile_pitch = band.tile_pitch;
    for (int64_t entry = 0; entry < count_; ++entry) {
      std::byte* line = first_tile + places_[entry];
      std::byte* const row = memory_ + offsets_[entry];
      const std::byte* const later =
          memory_ + offsets_[std::min(entry + kEntriesAhead, count_ - 1)];
      for (int64_t index = 0; index < tiles; ++index, line += tile_pitch) {
        const int64_t base = band.bases[index];
        if (kDirection == Direction::kStore) {
          if (index == 0) __builtin_prefetch(later + base, 0, 2);
          __builtin_prefetch(later + base + kLineBytes - 1, 0, 2);
        }
#pragma GCC unroll 4
        for (int64_t at = 0; at < kLineBytes; at += C::kVectorBytes) {
          Write(Read(line + at, row + base + at), line + at, row + base + at);
        }
      }
    }
  }

  HWY_INLINE void MoveRuns(std::byte* tile, std::byte* base, int64_t count) const {
    for (int64_t run = 0; run < count; run += C::kInLine) {
      for (int64_t lane = 0; lane < C::kInLine; lane += C::kInVector) {
        for (int64_t entry = run; entry < run + C::kInLine; entry += C::kInVector) {
          MoveSquare(tile + lane * C::kElementBytes, places_ + entry,
                     base + lane * lane_stride_ + offsets_[entry]);
        }
      }
    }
  }

  HWY_INLINE void MoveSquare(std::byte* tile, const int32_t* places, std::byte* corner) const {
    V rows[C::kInVector];
#pragma GCC unroll 8
    for (int i = 0; i < C::kInVector; ++i) {
      rows[i] = Read(tile + places[i], corner + i * lane_stride_);
    }
    C::Transpose(rows);
#pragma GCC unroll 8
    for (int i = 0; i < C::kInVector; ++i) {
      Write(rows[i], tile + places[i], corner + i * lane_stride_);
    }
  }

  template <int kReals>
  HWY_INLINE void MoveScalars(std::byte* tile, std::byte* base, int64_t lanes,
                              int64_t first) const {
    for (int64_t entry = first; entry < count_; ++entry) {
      std::byte* in_tile = tile + places_[entry];
      std::byte* in_memory = base + offsets_[entry];
      for (int64_t lane = 0; lane < lanes; ++lane) {
        Real values[kReals];
        std::memcpy(values, kLoads ? in_memory : in_tile, sizeof(values));
        for (Real& value : values) value = kLoads ? value : value * scale_;
        std::memcpy(kLoads ? in_tile : in_memory, values, sizeof(values));
        in_tile += C::kElementBytes;
        in_memory += lane_stride_;
      }
    }
  }

  const int32_t* places_;
  const int64_t* offsets_;
  int64_t count_, lane_stride_;
  std::byte* memory_;
  Real scale_;
};

template <typename C>
void LoadBand(const Transfer& transfer, const Band& band, const std::byte* memory) {
  Mover<C, Direction::kLoad>::Move({transfer, const_cast<std::byte*>(memory), 1}, transfer, band);
}

template <typename C>
void StoreBand(const Transfer& transfer, const Band& band, std::byte* memory, double scale,
               bool stream) {
  stream &= transfer.whole_lines;
  for (int64_t index = 0; index * C::kInLine < band.lanes; ++index) {
    stream &= reinterpret_cast<uintptr_t>(memory + band.bases[index]) % kLineBytes == 0;
  }
  if (stream) return Mover<C, Direction::kStream>::Move({transfer, memory, scale}, transfer, band);
  Mover<C, Direction::kStore>::Move({transfer, memory, scale}, transfer, band);
}

}  // namespace xla_like::kernels::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
