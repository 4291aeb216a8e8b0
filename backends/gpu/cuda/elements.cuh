// The element types in device code. NVRTC and the host's compiler both accept this file, so it
// includes nothing.
//
// Each type is a struct with its HLO name, such as xl::bf16, that has
//   Storage             what an element is in memory;
//   Value               what is computed on: float for narrow floats, and otherwise Storage;
//   Load and Store      which convert between the two. Store rounds or wraps;
//   Round               which is Load(Store(value)), but for the bits of a NaN.

#define XL_INLINE __device__ __forceinline__

namespace xl {

using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned;
using uint64 = unsigned long long;

template <typename T>
struct alignas(2 * sizeof(T)) Complex {
  T real, imag;
};

template <typename To, typename From>
XL_INLINE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  union {
    From from;
    To to;
  } both = {from};
  return both.to;
}

enum class Class { kPred, kInteger, kFloat, kComplex };

template <typename T, Class kTheClass>
struct Native {
  using Storage = T;
  using Value = T;
  static constexpr Class kClass = kTheClass;
  static XL_INLINE T Load(T stored) { return stored; }
  static XL_INLINE T Store(T value) { return value; }
  static XL_INLINE T Round(T value) { return value; }
};

// `Wrapping` is an unsigned type that C++ does not promote, in which overflow is defined.
template <typename T, typename Unsigned, int kWidth = 8 * sizeof(T)>
struct Integer : Native<T, Class::kInteger> {
  using Wrapping = Unsigned;
  static constexpr int kBits = kWidth;
  static constexpr bool kSigned = T(-1) < T(1);
  static XL_INLINE T Round(T value) {
    constexpr int kSpare = 8 * sizeof(T) - kBits;
    return T(T(Wrapping(value) << kSpare) >> kSpare);
  }
  static XL_INLINE T Store(T value) { return Round(value); }
};

template <typename T, typename Unsigned>
struct Float : Native<T, Class::kFloat> {
  using Bits = Unsigned;
};

enum class Specials { kIeee, kAllOnesIsNan, kMinusZeroIsNan, kNone };

constexpr uint32 kF32Sign = 0x80000000, kF32Infinity = 0x7f800000, kF32Nan = 0x7fc00000;

// The formats of core/narrow_float.h, with its results.
template <typename T, int kExponentBits, int kMantissaBits, int kBias, Specials kSpecials>
struct NarrowFloat {
  using Storage = T;
  using Value = float;
  using Bits = uint32;
  static constexpr Class kClass = Class::kFloat;
  static constexpr int kDroppedBits = 23 - kMantissaBits;
  static constexpr uint32 kRebias = uint32(127 - kBias) << 23;
  static constexpr uint32 kSign = 1u << (kExponentBits + kMantissaBits);
  static constexpr uint32 kInfinity = kSign - (1u << kMantissaBits);
  static constexpr uint32 kLargest = kSpecials == Specials::kIeee           ? kInfinity - 1
                                     : kSpecials == Specials::kAllOnesIsNan ? kSign - 2
                                                                            : kSign - 1;

  static XL_INLINE T Nan(uint32 sign) {
    if (kSpecials == Specials::kIeee) return T(sign | kInfinity | 1u << (kMantissaBits - 1));
    if (kSpecials == Specials::kAllOnesIsNan) return T(sign | (kSign - 1));
    return T(kSpecials == Specials::kNone ? sign ^ kSign : kSign);
  }

  // The power of two whose last place in f32 is this format's smallest subnormal number.
  static XL_INLINE float SubnormalOffset() {
    return BitCast<float>(kRebias + (uint32(kDroppedBits + 1) << 23));
  }

  static XL_INLINE float Load(T stored) {
    if (kSpecials == Specials::kMinusZeroIsNan && stored == kSign) return BitCast<float>(kF32Nan);
    const uint32 magnitude = stored & (kSign - 1);
    uint32 bits = (magnitude << kDroppedBits) + kRebias;
    if (magnitude > kLargest) {
      bits = kSpecials == Specials::kIeee && magnitude == kInfinity ? kF32Infinity : kF32Nan;
    } else if (kRebias != 0 && magnitude >> kMantissaBits == 0) {
      const float offset = SubnormalOffset();
      bits = BitCast<uint32>(BitCast<float>(BitCast<uint32>(offset) + magnitude) - offset);
    }
    return BitCast<float>(bits | ((stored & kSign) != 0 ? kF32Sign : 0));
  }

  static XL_INLINE T Store(float value) {
    const uint32 sign = BitCast<uint32>(value) >= kF32Sign ? kSign : 0;
    const uint32 bits = BitCast<uint32>(value) & ~kF32Sign;
    if (bits > kF32Infinity) return Nan(sign);
    uint32 magnitude;
    if (kRebias != 0 && bits < kRebias + (1u << 23)) {
      const float offset = SubnormalOffset();
      magnitude = BitCast<uint32>(BitCast<float>(bits) + offset) - BitCast<uint32>(offset);
    } else {
      const uint32 odd = bits >> kDroppedBits & 1;
      magnitude = (bits - kRebias + (1u << (kDroppedBits - 1)) - 1 + odd) >> kDroppedBits;
    }
    if (magnitude > kLargest) {
      if (kSpecials == Specials::kIeee) return T(sign | kInfinity);
      return kSpecials == Specials::kNone ? T(sign | kLargest) : Nan(sign);
    }
    return T(magnitude == 0 && kSpecials == Specials::kMinusZeroIsNan ? 0 : sign | magnitude);
  }

  static XL_INLINE float Round(float value) { return Load(Store(value)); }
};

// A float that every narrow format rounds as it would round `value`.
XL_INLINE float RoundToOdd(double value) {
  const float nearest = float(value);
  if (nearest == value || value != value) return nearest;
  const bool too_large = value < 0 ? nearest < value : nearest > value;
  return BitCast<float>((BitCast<uint32>(nearest) - (too_large ? 1 : 0)) | 1);
}

using pred = Native<uint8, Class::kPred>;
using s2 = Integer<int8, uint32, 2>;
using s4 = Integer<int8, uint32, 4>;
using s8 = Integer<int8, uint32>;
using s16 = Integer<int16, uint32>;
using s32 = Integer<int32, uint32>;
using s64 = Integer<int64, uint64>;
using u2 = Integer<uint8, uint32, 2>;
using u4 = Integer<uint8, uint32, 4>;
using u8 = Integer<uint8, uint32>;
using u16 = Integer<uint16, uint32>;
using u32 = Integer<uint32, uint32>;
using u64 = Integer<uint64, uint64>;
using f4e2m1fn = NarrowFloat<uint8, 2, 1, 1, Specials::kNone>;
using f8e3m4 = NarrowFloat<uint8, 3, 4, 3, Specials::kIeee>;
using f8e4m3 = NarrowFloat<uint8, 4, 3, 7, Specials::kIeee>;
using f8e4m3fn = NarrowFloat<uint8, 4, 3, 7, Specials::kAllOnesIsNan>;
using f8e4m3fnuz = NarrowFloat<uint8, 4, 3, 8, Specials::kMinusZeroIsNan>;
using f8e4m3b11fnuz = NarrowFloat<uint8, 4, 3, 11, Specials::kMinusZeroIsNan>;
using f8e5m2 = NarrowFloat<uint8, 5, 2, 15, Specials::kIeee>;
using f8e5m2fnuz = NarrowFloat<uint8, 5, 2, 16, Specials::kMinusZeroIsNan>;
using f32 = Float<float, uint32>;
using f64 = Float<double, uint64>;
using c64 = Native<Complex<float>, Class::kComplex>;
using c128 = Native<Complex<double>, Class::kComplex>;

// A bare exponent: no sign, no zero and no mantissa.
struct f8e8m0fnu {
  using Storage = uint8;
  using Value = float;
  using Bits = uint32;
  static constexpr Class kClass = Class::kFloat;
  static constexpr uint32 kHalfStep = 1u << 22;
  static XL_INLINE float Load(uint8 stored) {
    return BitCast<float>(stored == 255 ? kF32Nan : stored == 0 ? kHalfStep : uint32(stored) << 23);
  }
  static XL_INLINE uint8 Store(float value) {
    const uint32 bits = BitCast<uint32>(value);
    if (bits == 0 || bits >= kF32Infinity) return 255;
    return bits < kHalfStep + kHalfStep / 2 ? 0 : uint8((bits + kHalfStep) >> 23);
  }
  static XL_INLINE float Round(float value) { return Load(Store(value)); }
};

// The 16-bit floats, for which the GPU has instructions. `Hardware` loses the sign of a NaN.
template <typename Format, typename Hardware>
struct Accelerated : Format {
  static XL_INLINE float Load(uint16 stored) { return Hardware::Load(stored); }
  static XL_INLINE uint16 Store(float value) {
    if (value == value) return Hardware::Store(value);
    return Format::Nan(BitCast<uint32>(value) >> 31 << 15);
  }
  static XL_INLINE uint16 StoreAnyNan(float value) { return Hardware::Store(value); }
  static XL_INLINE float Round(float value) { return Hardware::Round(value); }
};

using F16Format = NarrowFloat<uint16, 5, 10, 15, Specials::kIeee>;
using BF16Format = NarrowFloat<uint16, 8, 7, 127, Specials::kIeee>;

struct F16Hardware : F16Format {
#ifdef __CUDA_ARCH__
  static XL_INLINE float Load(uint16 stored) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
    return value;
  }
  static XL_INLINE uint16 Store(float value) {
    uint16 stored;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored) : "f"(value));
    return stored;
  }
  static XL_INLINE float Round(float value) { return Load(Store(value)); }
#endif
};

struct BF16Hardware : BF16Format {
  static XL_INLINE float Load(uint16 stored) { return BitCast<float>(uint32(stored) << 16); }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  // The instruction for pairs runs at the rate of arithmetic, and the single one at a quarter.
  static XL_INLINE float Round(float value) {
    uint32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(value), "f"(0.0f));
    return BitCast<float>(pair);
  }
  static XL_INLINE uint16 Store(float value) { return uint16(BitCast<uint32>(Round(value)) >> 16); }
#endif
};

using f16 = Accelerated<F16Format, F16Hardware>;
using bf16 = Accelerated<BF16Format, BF16Hardware>;

// The reductions of core/reduction.h, on the values of element type E. They do not round.

template <typename E, typename V = typename E::Value>
XL_INLINE V Sum(V a, V b) {
  if constexpr (E::kClass == Class::kPred) {
    return a | b;
  } else if constexpr (E::kClass == Class::kInteger) {
    return V(typename E::Wrapping(a) + typename E::Wrapping(b));
  } else if constexpr (E::kClass == Class::kComplex) {
    return {a.real + b.real, a.imag + b.imag};
  } else {
    return a + b;
  }
}

template <typename E, typename V = typename E::Value>
XL_INLINE V Product(V a, V b) {
  if constexpr (E::kClass == Class::kPred) {
    return a & b;
  } else if constexpr (E::kClass == Class::kInteger) {
    return V(typename E::Wrapping(a) * typename E::Wrapping(b));
  } else if constexpr (E::kClass == Class::kComplex) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  } else {
    return a * b;
  }
}

template <typename E, typename V = typename E::Value>
XL_INLINE V Min(V a, V b) {
  if constexpr (E::kClass == Class::kFloat) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(XL_KEEP_NAN_BITS)
    if constexpr (sizeof(V) == 4) {
      asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    using Bits = typename E::Bits;
    if (a == b) return BitCast<V>(Bits(BitCast<Bits>(a) | BitCast<Bits>(b)));
    return a < b || a != a ? a : b;
  } else {
    return a < b ? a : b;
  }
}

template <typename E, typename V = typename E::Value>
XL_INLINE V Max(V a, V b) {
  if constexpr (E::kClass == Class::kFloat) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(XL_KEEP_NAN_BITS)
    if constexpr (sizeof(V) == 4) {
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    using Bits = typename E::Bits;
    if (a == b) return BitCast<V>(Bits(BitCast<Bits>(a) & BitCast<Bits>(b)));
    return a > b || a != a ? a : b;
  } else {
    return a > b ? a : b;
  }
}

template <typename E, typename V = typename E::Value>
XL_INLINE V And(V a, V b) {
  return V(a & b);
}

template <typename E, typename V = typename E::Value>
XL_INLINE V Or(V a, V b) {
  return V(a | b);
}

template <typename E, typename V = typename E::Value>
XL_INLINE V Xor(V a, V b) {
  return V(a ^ b);
}

}  // namespace xl
