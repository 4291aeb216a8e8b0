#include "xla_like/backends/cpu/kernels/fft/tile_kernels.h"

#include <complex>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/fft/tile_kernels.cc"
#include "hwy/cache_control.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "xla_like/backends/cpu/kernels/fft/butterflies-inl.h"
#include "xla_like/backends/cpu/kernels/fft/transfers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::kernels::fft::HWY_NAMESPACE {
namespace {

// Calls body(first, second, entry) with the places of each vector in the pairs of lines.
template <typename C, typename Body>
HWY_INLINE void ForEachVector(const LinePairs& pairs, const Body& body) {
  const int32_t* const first = pairs.first.data();
  const int32_t* const second = pairs.second.data();
  const auto count = static_cast<int64_t>(pairs.first.size());
  for (int64_t entry = 0; entry < count; ++entry) {
    for (int64_t at = 0; at < kLineBytes; at += C::kVectorBytes) {
      body(first[entry] + at, second[entry] + at, entry);
    }
  }
}

template <typename C>
void Map(const LinePairs& pairs, std::byte* tile) {
  const std::byte* const factors = pairs.factors.data();
  ForEachVector<C>(pairs, [&](int64_t first, int64_t second, int64_t entry) HWY_ATTR {
    C::Store(C::Apply(C::Load(tile + first), factors + entry * C::kFactorBytes), tile + second);
  });
}

template <typename C>
void Untangle(const LinePairs& pairs, std::byte* tile) {
  const std::byte* const factors = pairs.factors.data();
  ForEachVector<C>(pairs, [&](int64_t first, int64_t second, int64_t entry) HWY_ATTR {
    const auto a = C::Load(tile + first), b = C::Load(tile + second);
    const auto even = C::MulAdd(b, C::Signs(), a);
    const auto odd = C::Apply(C::NegMulAdd(b, C::Signs(), a), factors + entry * C::kFactorBytes);
    C::Store(even + odd, tile + first);
    C::Store((even - odd) * C::Signs(), tile + second);
  });
}

template <typename C>
void Multiply(const LinePairs& pairs, std::byte* tile, const std::byte* table) {
  ForEachVector<C>(pairs, [&](int64_t first, int64_t second, int64_t /*entry*/) HWY_ATTR {
    const auto factor = C::Load(table + second);
    const auto crossed = C::ImaginaryParts(factor) * C::Pair(-1, 1);
    C::Store(C::Apply(C::Load(tile + first), C::RealParts(factor), crossed), tile + first);
  });
}

template <typename C>
TileKernels KernelsOf() {
  return {LoadBand<C>, StoreBand<C>, RunButterflies<C>, Map<C>, Untangle<C>, Multiply<C>};
}

}  // namespace

void FindKernels(int64_t element_bytes, TileKernels* kernels) {
  *kernels = element_bytes == sizeof(std::complex<float>) ? KernelsOf<ComplexVectors<float>>()
                                                          : KernelsOf<ComplexVectors<double>>();
}

}  // namespace xla_like::kernels::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_like::kernels::fft {

HWY_EXPORT(FindKernels);

TileKernels TileKernelsFor(int64_t element_bytes) {
  TileKernels kernels = {};
  HWY_DYNAMIC_DISPATCH(FindKernels)(element_bytes, &kernels);
  return kernels;
}

void FinishStreaming() { hwy::FlushStream(); }

}  // namespace xla_like::kernels::fft
#endif  // HWY_ONCE
