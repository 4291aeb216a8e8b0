// Vectors of complex numbers, each with its real part first.

#if defined(XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_COMPLEX_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_COMPLEX_VECTORS_INL_H_
#undef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_COMPLEX_VECTORS_INL_H_
#else
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_COMPLEX_VECTORS_INL_H_
#endif

#include <cstddef>
#include <cstring>

#include "hwy/highway.h"
#include "xla_like/backends/cpu/kernels/fft/tile_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::kernels::fft::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR

// Highway's fallback has one lane, which is too few for a complex number.
template <typename Real>
struct VectorParts {
  struct V {
    Real re, im;
    friend V operator+(V a, V b) { return {a.re + b.re, a.im + b.im}; }
    friend V operator-(V a, V b) { return {a.re - b.re, a.im - b.im}; }
    friend V operator*(V a, V b) { return {a.re * b.re, a.im * b.im}; }
  };

  static V Load(const void* from) {
    V v;
    std::memcpy(&v, from, sizeof(v));
    return v;
  }
  static void Store(V v, void* to) { std::memcpy(to, &v, sizeof(v)); }
  static void Stream(V v, void* to) { Store(v, to); }
  static V Repeat(const void* pair) { return Load(pair); }
  static V MulAdd(V a, V b, V c) { return a * b + c; }
  static V NegMulAdd(V a, V b, V c) { return c - a * b; }
  static V Swap(V v) { return {v.im, v.re}; }
  static V RealParts(V v) { return {v.re, v.re}; }
  static V ImaginaryParts(V v) { return {v.im, v.im}; }
  static void Transpose(V* /*rows*/) {}
};

#else

template <typename Real>
struct VectorParts {
  using D = hn::CappedTag<Real, kLineBytes / sizeof(Real)>;
  using V = hn::Vec<D>;
  using Wide = hn::Repartition<double, D>;

  static HWY_INLINE V Load(const void* from) {
    return hn::LoadU(D(), static_cast<const Real*>(from));
  }
  static HWY_INLINE void Store(V v, void* to) { hn::StoreU(v, D(), static_cast<Real*>(to)); }
  static HWY_INLINE void Stream(V v, void* to) { hn::Stream(v, D(), static_cast<Real*>(to)); }
  static HWY_INLINE V Repeat(const void* pair) {
    if constexpr (sizeof(Real) == sizeof(double)) {
      return hn::LoadDup128(D(), static_cast<const Real*>(pair));
    } else {
      double bits = 0;
      std::memcpy(&bits, pair, sizeof(bits));
      return hn::BitCast(D(), hn::Set(Wide(), bits));
    }
  }
  static HWY_INLINE V MulAdd(V a, V b, V c) { return hn::MulAdd(a, b, c); }
  static HWY_INLINE V NegMulAdd(V a, V b, V c) { return hn::NegMulAdd(a, b, c); }
  static HWY_INLINE V Swap(V v) { return hn::Reverse2(D(), v); }
  static HWY_INLINE V RealParts(V v) { return hn::DupEven(v); }
  static HWY_INLINE V ImaginaryParts(V v) { return hn::DupOdd(v); }

  // Of as many vectors as one holds complex numbers. Each round swaps parts twice as large.
  template <size_t kPartBytes = 2 * sizeof(Real)>
  static HWY_INLINE void Transpose(V* rows) {
    constexpr size_t kRows = sizeof(V) / (2 * sizeof(Real));
    constexpr size_t kApart = kPartBytes / (2 * sizeof(Real));
    if constexpr (kApart < kRows) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kRows; ++i) {
        if ((i & kApart) == 0) SwapParts<kPartBytes>(rows[i], rows[i + kApart]);
      }
      Transpose<2 * kPartBytes>(rows);
    }
  }

 private:
  // Swaps the odd parts of `a` with the even parts of `b`.
  template <size_t kPartBytes>
  static HWY_INLINE void SwapParts(V& a, V& b) {
    const auto x = hn::BitCast(Wide(), a), y = hn::BitCast(Wide(), b);
    if constexpr (kPartBytes == sizeof(double)) {
      a = hn::BitCast(D(), hn::InterleaveLower(Wide(), x, y));
      b = hn::BitCast(D(), hn::InterleaveUpper(Wide(), x, y));
    } else if constexpr (2 * kPartBytes == sizeof(V)) {
      a = hn::BitCast(D(), hn::ConcatLowerLower(Wide(), y, x));
      b = hn::BitCast(D(), hn::ConcatUpperUpper(Wide(), y, x));
    } else {
      a = hn::BitCast(D(), hn::OddEvenBlocks(hn::SwapAdjacentBlocks(y), x));
      b = hn::BitCast(D(), hn::OddEvenBlocks(y, hn::SwapAdjacentBlocks(x)));
    }
  }
};

#endif

template <typename RealType>
struct ComplexVectors : VectorParts<RealType> {
  using Real = RealType;
  using Parts = VectorParts<Real>;
  using V = typename Parts::V;

  static constexpr int64_t kElementBytes = 2 * sizeof(Real);
  static constexpr int64_t kFactorBytes = 2 * kElementBytes;
  static constexpr int64_t kVectorBytes = sizeof(V);
  static constexpr int64_t kInVector = kVectorBytes / kElementBytes;
  static constexpr int64_t kInLine = kLineBytes / kElementBytes;

  static HWY_INLINE V Pair(double first, double second) {
    alignas(kElementBytes)
        const Real pair[] = {static_cast<Real>(first), static_cast<Real>(second)};
    return Parts::Repeat(pair);
  }
  // Multiplying by this conjugates. After Swap, it completes a product with -i.
  static HWY_INLINE V Signs() { return Pair(1, -1); }

  static HWY_INLINE V Apply(V x, V straight, V crossed) {
    return Parts::MulAdd(x, straight, Parts::Swap(x) * crossed);
  }
  static HWY_INLINE V Apply(V x, const std::byte* factor) {
    return Apply(x, Parts::Repeat(factor), Parts::Repeat(factor + kElementBytes));
  }
};

}  // namespace xla_like::kernels::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
