#include "xla_like/backends/cpu/collectives/reduce_kernels.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "xla_like/backends/cpu/collectives/fold_kernels.h"
#include "xla_like/backends/cpu/simd/narrow_float_arrays.h"

namespace xla_like {
namespace {

constexpr int64_t kTileBytes = 8192;

void WriteTile(const void* tile, int64_t bytes, Destinations destinations, int64_t offset) {
  for (std::byte* destination : destinations) std::memcpy(destination + offset, tile, bytes);
}

void ReduceWithFunction(const Reduction::Function& function, int64_t width, Sources sources,
                        Destinations destinations, int64_t count) {
  alignas(64) std::array<std::byte, kTileBytes> tile;
  for (int64_t offset = 0; offset < count * width; offset += kTileBytes) {
    const int64_t bytes = std::min(kTileBytes, count * width - offset);
    const std::byte* partial = sources[0] + offset;
    for (const std::byte* source : sources.subspan(1)) {
      function(partial, source + offset, tile.data(), bytes / width);
      partial = tile.data();
    }
    WriteTile(partial, bytes, destinations, offset);
  }
}

// For the floats that take one byte.
void ReduceThroughF32(ElementType type, ReductionKind kind, Sources sources,
                      Destinations destinations, int64_t count) {
  constexpr int64_t kTileElements = kTileBytes / sizeof(float);
  alignas(64) std::array<float, kTileElements> sums, terms;
  std::array<std::byte, kTileElements> results;
  const std::array pair = {reinterpret_cast<std::byte*>(sums.data()),
                           reinterpret_cast<std::byte*>(terms.data())};
  const FoldKernel fold = FindFoldKernel(ElementType::kF32, kind);
  for (int64_t offset = 0; offset < count; offset += kTileElements) {
    const int64_t length = std::min(kTileElements, count - offset);
    WidenToF32(type, sources[0] + offset, sums.data(), length);
    for (const std::byte* source : sources.subspan(1)) {
      WidenToF32(type, source + offset, terms.data(), length);
      fold(pair, Destinations(pair).first(1), length * sizeof(float), {});
    }
    NarrowFromF32(type, sums.data(), results.data(), length);
    WriteTile(results.data(), length, destinations, offset);
  }
}

}  // namespace

void ReduceElements(ElementType type, const Reduction& reduction, Sources sources,
                    Destinations destinations, int64_t count, Streamed streamed) {
  const int64_t width = ByteWidth(type);
  if (sources.size() == 1) {
    CopyToAll(sources[0], destinations, count * width, streamed);
  } else if (const FoldKernel fold = FindFoldKernel(type, reduction.kind())) {
    fold(sources, destinations, count * width, streamed);
  } else if (reduction.kind() == ReductionKind::kCustom) {
    ReduceWithFunction(*reduction.function(), width, sources, destinations, count);
  } else {
    ReduceThroughF32(type, reduction.kind(), sources, destinations, count);
  }
}

void CopyToAll(const std::byte* source, Destinations destinations, int64_t bytes,
               Streamed streamed) {
  if (bytes == 0) return;
  if (destinations[0] == source) {
    destinations = destinations.subspan(1);
    streamed.count -= streamed.count > 0 ? 1 : 0;
    if (destinations.empty()) return;
  }
  if (destinations.size() == 1 && streamed.count == 0) {
    std::memcpy(destinations[0], source, bytes);
  } else {
    // A fold of one source is a copy.
    FindFoldKernel(ElementType::kU8, ReductionKind::kOr)({&source, 1}, destinations, bytes,
                                                         streamed);
  }
}

}  // namespace xla_like
