#include "xla_like/backends/cpu/collectives/fold_kernels.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "xla_like/backends/cpu/collectives/cache_lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/collectives/fold_kernels.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "xla_like/backends/cpu/simd/min_max-inl.h"
#include "xla_like/backends/cpu/simd/narrow_float-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::HWY_NAMESPACE {
namespace {

// A format loads kBytes of memory as the vector that is computed on, and stores one back.
template <typename T>
struct Native {
  using D = hn::ScalableTag<T>;
  static constexpr int64_t kElementBytes = sizeof(T);
  static constexpr int64_t kBytes = hn::MaxLanes(D()) * kElementBytes;
  static HWY_INLINE auto Load(const std::byte* from) {
    return hn::LoadU(D(), reinterpret_cast<const T*>(from));
  }
  static HWY_INLINE auto Encode(hn::Vec<D> value) { return value; }
};

template <ElementType kType>
struct HalfAsFloat {
  using D = hn::ScalableTag<float>;
  static constexpr int64_t kElementBytes = sizeof(uint16_t);
  static constexpr int64_t kBytes = hn::MaxLanes(D()) * kElementBytes;
  static HWY_INLINE auto Load(const std::byte* from) {
    return LoadWidened<kType>(D(), reinterpret_cast<const uint16_t*>(from));
  }
  static HWY_INLINE auto Encode(hn::Vec<D> value) { return Narrowed<kType>(D(), value); }
};

// Integers of up to 8 bits, in lanes that can multiply. Encoding wraps to kBits.
template <int kBits, bool kSigned>
struct ByteAsShort {
  using D = hn::ScalableTag<std::conditional_t<kSigned, int16_t, uint16_t>>;
  using Bytes = hn::Rebind<uint8_t, D>;
  static constexpr int64_t kElementBytes = 1;
  static constexpr int64_t kBytes = hn::MaxLanes(D());
  static HWY_INLINE auto Load(const std::byte* from) {
    return hn::PromoteTo(D(), hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(from)));
  }
  static HWY_INLINE auto Encode(hn::Vec<D> value) {
    const auto wrapped = hn::ShiftRight<16 - kBits>(hn::ShiftLeft<16 - kBits>(value));
    return hn::TruncateTo(Bytes(), hn::BitCast(hn::RebindToUnsigned<D>(), wrapped));
  }
};

template <typename T>
struct ComplexParts {
  hn::Vec<hn::ScalableTag<T>> real, imag;
};

template <typename T>
struct Complex {
  static constexpr int64_t kElementBytes = 2 * sizeof(T);
  static constexpr int64_t kBytes = 2 * Native<T>::kBytes;
  static HWY_INLINE ComplexParts<T> Load(const std::byte* from) {
    ComplexParts<T> value;
    hn::LoadInterleaved2(hn::ScalableTag<T>(), reinterpret_cast<const T*>(from), value.real,
                         value.imag);
    return value;
  }
  static HWY_INLINE ComplexParts<T> Encode(ComplexParts<T> value) { return value; }
};

template <typename V>
HWY_INLINE void Store(V value, std::byte* to, bool stream) {
  const hn::DFromV<V> d;
  auto* lanes = reinterpret_cast<hn::TFromV<V>*>(to);
  if constexpr (sizeof(V) >= 16) {
    if (stream) return hn::Stream(value, d, lanes);
  }
  hn::StoreU(value, d, lanes);
}

template <typename T>
HWY_INLINE void Store(ComplexParts<T> value, std::byte* to, bool /*stream*/) {
  hn::StoreInterleaved2(value.real, value.imag, hn::ScalableTag<T>(), reinterpret_cast<T*>(to));
}

template <ReductionKind kKind, typename V>
HWY_INLINE V Apply(V a, V b) {
  if constexpr (kKind == ReductionKind::kSum) return hn::Add(a, b);
  if constexpr (kKind == ReductionKind::kProduct) return hn::Mul(a, b);
  if constexpr (kKind == ReductionKind::kMin) return Minimum(a, b);
  if constexpr (kKind == ReductionKind::kMax) return Maximum(a, b);
  if constexpr (kKind == ReductionKind::kAnd) return hn::And(a, b);
  if constexpr (kKind == ReductionKind::kOr) return hn::Or(a, b);
  if constexpr (kKind == ReductionKind::kXor) return hn::Xor(a, b);
}

template <ReductionKind kKind, typename T>
HWY_INLINE ComplexParts<T> Apply(ComplexParts<T> a, ComplexParts<T> b) {
  static_assert(kKind == ReductionKind::kProduct);
  return {hn::Sub(hn::Mul(a.real, b.real), hn::Mul(a.imag, b.imag)),
          hn::Add(hn::Mul(a.real, b.imag), hn::Mul(a.imag, b.real))};
}

// Folds kVectors vectors at `offset`. The first `streamed` destinations are aligned there.
template <typename Format, ReductionKind kKind, int kVectors>
HWY_INLINE void FoldVectors(Sources sources, Destinations destinations, int64_t offset,
                            size_t streamed) {
  decltype(Format::Load(nullptr)) sums[kVectors];
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v) {
    sums[v] = Format::Load(sources[0] + offset + v * Format::kBytes);
  }
  for (const std::byte* source : sources.subspan(1)) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = Apply<kKind>(sums[v], Format::Load(source + offset + v * Format::kBytes));
    }
  }
  decltype(Format::Encode(sums[0])) results[kVectors];
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v) results[v] = Format::Encode(sums[v]);
  for (size_t i = 0; i < destinations.size(); ++i) {
    std::byte* const to = destinations[i] + offset;
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) Store(results[v], to + v * Format::kBytes, i < streamed);
  }
}

// Folds any range, a vector at a time.
template <typename Format, ReductionKind kKind>
HWY_NOINLINE void FoldRange(Sources sources, Destinations destinations, int64_t begin,
                            int64_t end) {
  for (; begin + Format::kBytes <= end; begin += Format::kBytes) {
    FoldVectors<Format, kKind, 1>(sources, destinations, begin, 0);
  }
  if (begin == end) return;
  std::byte padded[Format::kBytes] = {};
  std::memcpy(padded, sources[0] + begin, end - begin);
  auto sum = Format::Load(padded);
  for (const std::byte* source : sources.subspan(1)) {
    std::memcpy(padded, source + begin, end - begin);
    sum = Apply<kKind>(sum, Format::Load(padded));
  }
  Store(Format::Encode(sum), padded, false);
  for (std::byte* to : destinations) std::memcpy(to + begin, padded, end - begin);
}

HWY_INLINE void Prefetch(Sources sources, int64_t offset, int64_t bytes) {
  for (const std::byte* source : sources) {
    for (int64_t at = 0; at < bytes; at += kCacheLineBytes) hwy::Prefetch(source + offset + at);
  }
}

int64_t BytesToNextLine(const std::byte* address) {
  return -reinterpret_cast<uintptr_t>(address) % kCacheLineBytes;
}

template <typename Format, ReductionKind kKind>
void Fold(Sources sources, Destinations destinations, int64_t bytes, Streamed streamed) {
  constexpr int kVectors = 4;
  constexpr int64_t kBlockBytes = kVectors * Format::kBytes;
  constexpr int64_t kWorthAligning = 1024;
  constexpr int64_t kPrefetchedBytes = 8192;

  int64_t offset = 0;
  size_t aligned = 0;
  if (const int64_t head = BytesToNextLine(destinations[0]);
      bytes >= kWorthAligning && head % Format::kElementBytes == 0) {
    FoldRange<Format, kKind>(sources, destinations, 0, head);
    offset = head;
    while (aligned < streamed.count && BytesToNextLine(destinations[aligned]) == head) ++aligned;
  }
  // The processor's own prefetcher starts too slowly for lines that are in another core's cache.
  const int64_t ahead = std::max<int64_t>(kPrefetchedBytes / sources.size(), kBlockBytes);
  if (bytes > kBlockBytes) Prefetch(sources, 0, std::min(ahead, bytes));
  for (; offset + kBlockBytes <= bytes; offset += kBlockBytes) {
    if (offset + ahead < bytes) Prefetch(sources, offset + ahead, kBlockBytes);
    FoldVectors<Format, kKind, kVectors>(sources, destinations, offset, aligned);
  }
  FoldRange<Format, kKind>(sources, destinations, offset, bytes);
  if (aligned > 0) hwy::FlushStream();
}

// Sums and products wrap, so they do not depend on the sign; min and max need no wrapping.
template <typename SumFormat, typename ProductFormat, typename OrderFormat>
FoldKernel Arithmetic(ReductionKind kind) {
  switch (kind) {
    case ReductionKind::kSum:
      return Fold<SumFormat, ReductionKind::kSum>;
    case ReductionKind::kProduct:
      return Fold<ProductFormat, ReductionKind::kProduct>;
    case ReductionKind::kMin:
      return Fold<OrderFormat, ReductionKind::kMin>;
    default:
      return Fold<OrderFormat, ReductionKind::kMax>;
  }
}

template <typename Format>
FoldKernel FloatKernel(ReductionKind kind) {
  return Arithmetic<Format, Format, Format>(kind);
}

template <typename T, int kBits = 8 * sizeof(T)>
FoldKernel IntegerKernel(ReductionKind kind) {
  using Unsigned = Native<std::make_unsigned_t<T>>;
  using Short = ByteAsShort < std::min(kBits, 8), kBits<8 && std::is_signed_v<T>>;
  return Arithmetic<std::conditional_t<(kBits < 8), Short, Unsigned>,
                    std::conditional_t<(kBits <= 8), Short, Unsigned>, Native<T>>(kind);
}

template <typename T>
FoldKernel ComplexKernel(ReductionKind kind) {
  return kind == ReductionKind::kSum ? Fold<Native<T>, ReductionKind::kSum>
                                     : Fold<Complex<T>, ReductionKind::kProduct>;
}

FoldKernel FindKernel(ElementType type, ReductionKind kind) {
  using enum ElementType;
  using enum ReductionKind;
  if (kind == kCustom) return nullptr;
  if (type == kPred && kind <= kMax) kind = kind == kSum || kind == kMax ? kOr : kAnd;
  if (kind == kAnd) return Fold<Native<uint8_t>, kAnd>;
  if (kind == kOr) return Fold<Native<uint8_t>, kOr>;
  if (kind == kXor) return Fold<Native<uint8_t>, kXor>;
  switch (type) {
    // clang-format off
    case kS2: return IntegerKernel<int8_t, 2>(kind);
    case kS4: return IntegerKernel<int8_t, 4>(kind);
    case kS8: return IntegerKernel<int8_t>(kind);
    case kS16: return IntegerKernel<int16_t>(kind);
    case kS32: return IntegerKernel<int32_t>(kind);
    case kS64: return IntegerKernel<int64_t>(kind);
    case kU2: return IntegerKernel<uint8_t, 2>(kind);
    case kU4: return IntegerKernel<uint8_t, 4>(kind);
    case kU8: return IntegerKernel<uint8_t>(kind);
    case kU16: return IntegerKernel<uint16_t>(kind);
    case kU32: return IntegerKernel<uint32_t>(kind);
    case kU64: return IntegerKernel<uint64_t>(kind);
    case kF16: return FloatKernel<HalfAsFloat<kF16>>(kind);
    case kBF16: return FloatKernel<HalfAsFloat<kBF16>>(kind);
    case kF32: return FloatKernel<Native<float>>(kind);
    case kF64: return FloatKernel<Native<double>>(kind);
    case kC64: return ComplexKernel<float>(kind);
    case kC128: return ComplexKernel<double>(kind);
    default: return nullptr;
      // clang-format on
  }
}

}  // namespace
}  // namespace xla_like::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_like {

HWY_EXPORT(FindKernel);

FoldKernel FindFoldKernel(ElementType type, ReductionKind kind) {
  return HWY_DYNAMIC_DISPATCH(FindKernel)(type, kind);
}

}  // namespace xla_like
#endif
