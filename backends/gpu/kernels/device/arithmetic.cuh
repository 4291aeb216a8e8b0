// What generated code is made of: arguments, vectors, and the lane operations that are more than an
// operator. Each has the results of the CPU's kernel.

namespace xl {

template <int kCount>
struct Arguments {
  char* arrays[kCount];
  int64 number;
};
using Arrays = char* const*;

template <typename T, int kWidth>
struct alignas(kWidth * sizeof(T) < 16 ? kWidth * sizeof(T) : 16) Vector {
  T at[kWidth];
};

template <typename T>
XL_INLINE T& At(void* bytes) {
  return *static_cast<T*>(bytes);
}

template <typename T>
XL_INLINE T Lesser(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
constexpr bool kIsSigned = T(-1) < T(0);

// The amounts are unsigned.
template <typename T>
XL_INLINE T ShiftLeft(T value, T amount) {
  return amount < 8 * sizeof(T) ? value << amount : 0;
}

template <typename T>
XL_INLINE T ShiftRight(T value, T amount) {
  if (uint64(amount) < 8 * sizeof(T)) return value >> amount;
  return kIsSigned<T> ? value >> (8 * sizeof(T) - 1) : 0;
}

template <typename T>
XL_INLINE T RotateLeft(T value, T amount) {
  return ShiftLeft(value, amount) | ShiftRight(value, T(8 * sizeof(T) - amount));
}

template <typename T>
XL_INLINE T Quotient(T a, T b) {
  if (b == 0) return T(-1);
  return kIsSigned<T> && b == T(-1) ? T(0 - uint64(a)) : a / b;
}

// a / b, correctly rounded, for a `b` that divides many numbers. The compiler's own division
// repeats the reciprocal, and takes a slow path for the zeros that fill a masked softmax.
XL_INLINE float DivideByShared(float a, float b) {
  constexpr float kLeast = 0x1p-50f, kMost = 0x1p50f;
  const float reciprocal = 1 / b, estimate = a * reciprocal;
  const bool is_moderate = (fabsf(b) > kLeast) & (fabsf(b) < kMost) & (fabsf(a) < kMost);
  if (!(is_moderate & ((fabsf(a) > kLeast) | (a == 0)))) return a / b;
  return copysignf(fmaf(fmaf(-b, estimate, a), reciprocal, estimate), estimate);
}

template <typename T>
XL_INLINE T Remainder(T a, T b) {
  return T(uint64(a) - uint64(Quotient(a, b)) * uint64(b));
}

template <typename T>
XL_INLINE T IntegerPower(T base, T exponent) {
  if (kIsSigned<T> && int64(exponent) < 0 && base != 1 && base != T(-1)) return 0;
  uint64 result = 1, square = base;
  for (int left = int(exponent & 63); left != 0; left >>= 1, square *= square) {
    if ((left & 1) != 0) result *= square;
  }
  return T(result);
}

template <typename T>
XL_INLINE T MultiplyHigh(T a, T b) {
  if constexpr (sizeof(T) == 4) {
    return T((uint64(a) * uint64(b)) >> 32);
  } else if constexpr (kIsSigned<T>) {
    return __mul64hi(a, b);
  } else {
    return __umul64hi(a, b);
  }
}

template <typename T>
XL_INLINE T CountLeadingZeros(T value) {
  return sizeof(T) == 4 ? __clz(int32(value)) : __clzll(int64(value));
}

template <typename T>
XL_INLINE T PopulationCount(T value) {
  return sizeof(T) == 4 ? __popc(uint32(value)) : __popcll(value);
}

template <typename To, typename From>
XL_INLINE To Saturate(From value) {
  constexpr To kHighest = To(~uint64(0) >> (64 - 8 * sizeof(To) + kIsSigned<To>));
  constexpr To kLowest = ~kHighest;
  if (value >= From(kHighest / 2 + 1) * 2) return kHighest;
  return value > From(kLowest) ? To(value) : value == value ? kLowest : 0;
}

}  // namespace xl
