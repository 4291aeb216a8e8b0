// Small forward transforms, and the loops that apply them to a tile.

#if defined(XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_BUTTERFLIES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_BUTTERFLIES_INL_H_
#undef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_BUTTERFLIES_INL_H_
#else
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_BUTTERFLIES_INL_H_
#endif

#include <algorithm>
#include <numbers>

#include "hwy/highway.h"
#include "xla_like/backends/cpu/kernels/fft/complex_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::kernels::fft::HWY_NAMESPACE {

// x times the `power`th power of exp(-2 pi i / 16).
template <typename C>
HWY_INLINE typename C::V Turn(typename C::V x, int power) {
  constexpr double kA = 0.92387953251128675613, kB = std::numbers::sqrt2 / 2;
  constexpr double kC = 0.38268343236508977173;
  constexpr double kCosines[] = {1, kA, kB, kC, 0, -kC, -kB, -kA, -1, -kA};
  if (power == 0) return x;
  if (power == 4) return C::Swap(x) * C::Signs();
  const double cosine = kCosines[power], sine = kCosines[power > 4 ? power - 4 : 4 - power];
  return C::Apply(x, C::Pair(cosine, cosine), C::Pair(sine, -sine));
}

// Of x[0], x[kStep] and so on. The radix is 2 or 4.
template <typename C, int kRadix, int kStep>
HWY_INLINE void SmallDft(typename C::V* x) {
  if constexpr (kRadix == 2) {
    const auto sum = x[0] + x[kStep];
    x[kStep] = x[0] - x[kStep];
    x[0] = sum;
  } else {
    const auto even_sum = x[0] + x[2 * kStep], even_difference = x[0] - x[2 * kStep];
    const auto odd_sum = x[kStep] + x[3 * kStep], turned = C::Swap(x[kStep] - x[3 * kStep]);
    x[0] = even_sum + odd_sum;
    x[kStep] = C::MulAdd(turned, C::Signs(), even_difference);
    x[2 * kStep] = even_sum - odd_sum;
    x[3 * kStep] = C::NegMulAdd(turned, C::Signs(), even_difference);
  }
}

// Here and below, `load(j)` gives input j, and `store(k, value)` takes output k after all loads.
template <typename C, int kRadix, typename Load, typename Store>
HWY_INLINE void EvenDft(const Load& load, const Store& store) {
  constexpr int kRows = std::min(kRadix, 4), kColumns = kRadix / kRows;
  typename C::V x[kRadix];
#pragma GCC unroll 4
  for (int column = 0; column < kColumns; ++column) {
#pragma GCC unroll 4
    for (int j = column; j < kRadix; j += kColumns) x[j] = load(j);
    SmallDft<C, kRows, kColumns>(x + column);
  }
#pragma GCC unroll 4
  for (int row = 0; row < kRows; ++row) {
    typename C::V* const y = x + row * kColumns;
#pragma GCC unroll 4
    for (int j = 1; j < kColumns; ++j) y[j] = Turn<C>(y[j], row * j * (16 / kRadix));
    if constexpr (kColumns > 1) SmallDft<C, kColumns, 1>(y);
#pragma GCC unroll 4
    for (int k = 0; k < kColumns; ++k) store(row + k * kRows, y[k]);
  }
}

// Outputs k and radix - k share their products.
template <typename C, int kLimit, typename Load, typename Store>
HWY_INLINE void OddDft(int radix, const std::byte* roots, const Load& load, const Store& store) {
  typename C::V sums[kLimit / 2], turned[kLimit / 2];
  const auto first = load(0);
  auto total = first;
#pragma GCC unroll 3
  for (int j = 0; j < radix / 2; ++j) {
    const auto a = load(j + 1), b = load(radix - 1 - j);
    sums[j] = a + b;
    turned[j] = C::Swap(a - b);
    total = total + sums[j];
  }
  store(0, total);
#pragma GCC unroll 3
  for (int k = 1; k <= radix / 2; ++k) {
    const std::byte* root = roots + k * C::kFactorBytes;
    auto even = C::MulAdd(sums[0], C::Repeat(root), first);
    auto odd = turned[0] * C::Repeat(root + C::kElementBytes);
#pragma GCC unroll 2
    for (int j = 1, power = k; j < radix / 2; ++j) {
      power += power + k < radix ? k : k - radix;
      root = roots + power * C::kFactorBytes;
      even = C::MulAdd(sums[j], C::Repeat(root), even);
      odd = C::MulAdd(turned[j], C::Repeat(root + C::kElementBytes), odd);
    }
    store(k, even + odd);
    store(radix - k, even - odd);
  }
}

// kMaxRadix stands for any odd radix.
template <typename C, int kRadix, bool kTwiddled>
HWY_NOINLINE void RunLevel(const Butterflies& original, std::byte* tile, Prefetch& prefetch) {
  const Butterflies level = original;  // No store can change a copy.
  const int radix = kRadix == kMaxRadix ? level.radix : kRadix;
  Prefetch ahead = prefetch;
  for (int64_t block = 0; block < level.blocks; ++block) {
    for (int64_t j = 0; j < (kTwiddled ? level.count : 1); ++j) {
      const int64_t* const until = ahead.next + std::min(level.prefetches, ahead.end - ahead.next);
      for (; ahead.next != until; ++ahead.next) __builtin_prefetch(ahead.base + *ahead.next, 0, 2);
      std::byte* const line = tile + level.first + block * level.block_pitch + level.places[j];
      const std::byte* const twiddles = level.twiddles + j * (radix - 1) * C::kFactorBytes;
#pragma GCC unroll 1
      for (std::byte* legs = line; legs != line + kLineBytes; legs += C::kVectorBytes) {
        const auto load = [&](int leg) HWY_ATTR { return C::Load(legs + leg * level.stride); };
        const auto store = [&](int leg, typename C::V value) HWY_ATTR {
          if (kTwiddled && leg > 0) value = C::Apply(value, twiddles + (leg - 1) * C::kFactorBytes);
          C::Store(value, legs + leg * level.stride);
        };
        if constexpr (kRadix % 2 == 0) {
          EvenDft<C, kRadix>(load, store);
        } else {
          OddDft<C, kRadix>(radix, level.roots, load, store);
        }
      }
    }
  }
  prefetch.next = ahead.next;
}

template <typename C, int kRadix, int... kOthers>
void RunLevelOfRadix(const Butterflies& level, std::byte* tile, Prefetch& prefetch) {
  if constexpr (sizeof...(kOthers) > 0) {
    if (level.radix != kRadix) return RunLevelOfRadix<C, kOthers...>(level, tile, prefetch);
  }
  (level.count > 1 ? RunLevel<C, kRadix, true> : RunLevel<C, kRadix, false>)(level, tile, prefetch);
}

template <typename C>
void RunButterflies(const Butterflies& level, std::byte* tile, Prefetch& prefetch) {
  RunLevelOfRadix<C, 16, 8, 4, 2, 3, 5, 7, kMaxRadix>(level, tile, prefetch);
}

}  // namespace xla_like::kernels::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
