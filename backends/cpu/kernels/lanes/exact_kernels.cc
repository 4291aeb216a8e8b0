// The operations whose results are the same on every processor, and the folds made of them.

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "xla_like/backends/cpu/kernels/lanes/lane_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/lanes/exact_kernels.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "xla_like/backends/cpu/kernels/lanes/lane_loops-inl.h"
#include "xla_like/backends/cpu/simd/min_max-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::kernels::HWY_NAMESPACE {
namespace {

template <typename T>
using Bits = hwy::MakeUnsigned<T>;

// Signed sums and products wrap, so they share the unsigned kernels.
template <typename T>
using Wrapping = std::conditional_t<hwy::IsFloat<T>(), T, Bits<T>>;

template <typename T>
constexpr int kBitsIn = 8 * sizeof(T);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a parameter list.
#define XL_DEFINE_OP(Name, parameters, ...)    \
  struct Name {                                \
    template <typename V>                      \
    HWY_INLINE V operator() parameters const { \
      return __VA_ARGS__;                      \
    }                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

XL_DEFINE_OP(Add, (V a, V b), hn::Add(a, b));
XL_DEFINE_OP(Subtract, (V a, V b), hn::Sub(a, b));
XL_DEFINE_OP(Multiply, (V a, V b), hn::Mul(a, b));
XL_DEFINE_OP(MultiplyAdd, (V a, V b, V c), hn::Add(hn::Mul(a, b), c));
XL_DEFINE_OP(Divide, (V a, V b), hn::Div(a, b));
XL_DEFINE_OP(Least, (V a, V b), xla_like::HWY_NAMESPACE::Minimum(a, b));
XL_DEFINE_OP(Greatest, (V a, V b), xla_like::HWY_NAMESPACE::Maximum(a, b));
XL_DEFINE_OP(Equal, (V a, V b), hn::VecFromMask(hn::DFromV<V>(), hn::Eq(a, b)));
XL_DEFINE_OP(NotEqual, (V a, V b), hn::Not(Equal()(a, b)));
XL_DEFINE_OP(Less, (V a, V b), hn::VecFromMask(hn::DFromV<V>(), hn::Lt(a, b)));
XL_DEFINE_OP(FloatLessEqual, (V a, V b), hn::VecFromMask(hn::DFromV<V>(), hn::Le(a, b)));
XL_DEFINE_OP(IntegerLessEqual, (V a, V b), hn::Not(Less()(b, a)));
XL_DEFINE_OP(And, (V a, V b), hn::And(a, b));
XL_DEFINE_OP(Or, (V a, V b), hn::Or(a, b));
XL_DEFINE_OP(Xor, (V a, V b), hn::Xor(a, b));
XL_DEFINE_OP(Select, (V mask, V a, V b), hn::IfVecThenElse(mask, a, b));
XL_DEFINE_OP(Sqrt, (V a), hn::Sqrt(a));
XL_DEFINE_OP(PopulationCount, (V a), hn::PopulationCount(a));
// These take scalars.
XL_DEFINE_OP(FusedMultiplyAdd, (V a, V b, V c), std::fma(a, b, c));
XL_DEFINE_OP(Floor, (V a), std::floor(a));
XL_DEFINE_OP(Ceil, (V a), std::ceil(a));
XL_DEFINE_OP(RoundEven, (V a), std::nearbyint(a));
XL_DEFINE_OP(FloatRemainder, (V a, V b), std::fmod(a, b));
XL_DEFINE_OP(CountLeadingZeros, (V a), std::countl_zero(a));
#undef XL_DEFINE_OP

// A shift by the width or more moves every bit out.
template <bool kLeft>
struct Shift {
  template <typename V>
  HWY_INLINE V operator()(V value, V amount) const {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    const V capped = hn::BitCast(d, hn::Min(hn::BitCast(du, amount), hn::Set(du, kBitsIn<T> - 1)));
    const V shifted = kLeft ? hn::Shl(value, capped) : hn::Shr(value, capped);
    return hwy::IsSigned<T>() ? shifted : hn::IfThenElseZero(hn::Eq(capped, amount), shifted);
  }
};

// As with the two shifts that it stands for, an amount over the width gives zero.
struct RotateLeft {
  template <typename V>
  HWY_INLINE V operator()(V value, V amount) const {
    const V rest = hn::Sub(hn::Set(hn::DFromV<V>(), kBitsIn<hn::TFromV<V>>), amount);
    return hn::Or(Shift<true>()(value, amount), Shift<false>()(value, rest));
  }
};

// x / 0 has all bits set, and the one quotient that overflows wraps.
struct IntegerDivide {
  template <typename T>
  HWY_INLINE T operator()(T a, T b) const {
    const bool negates = std::is_signed_v<T> && b == T(-1);
    const T divisor = b == 0 || negates ? 1 : b;
    // Doubles divide 32-bit integers exactly enough to truncate, and do so in vectors.
    const T quotient =
        sizeof(T) == 4 ? static_cast<T>(static_cast<double>(a) / divisor) : a / divisor;
    return b == 0 ? T(-1) : negates ? T(Bits<T>{0} - a) : quotient;
  }
};

struct IntegerRemainder {
  template <typename T>
  HWY_INLINE T operator()(T a, T b) const {
    return Bits<T>(a) - Bits<T>(IntegerDivide()(a, b)) * b;
  }
};

struct MultiplyHigh {
  template <typename T>
  HWY_INLINE T operator()(T a, T b) const {
    using Wide =
        std::conditional_t<sizeof(T) == 4,
                           std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>,
                           std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>>;
    return static_cast<T>(Wide{a} * b >> kBitsIn<T>);
  }
};

// Like XLA, this looks at the exponent's sign and its six lowest bits.
struct IntegerPower {
  template <typename T>
  HWY_INLINE T operator()(T base, T exponent) const {
    if constexpr (std::is_signed_v<T>) {
      if (exponent < 0 && base != 1 && base != -1) return 0;
    }
    Bits<T> result = 1;
    for (Bits<T> square = base, left = exponent & 63; left != 0; left >>= 1, square *= square) {
      if ((left & 1) != 0) result *= square;
    }
    return result;
  }
};

template <typename T>
void Splat(const std::byte* a, const std::byte*, const std::byte*, std::byte* out, int64_t,
           uint32_t) {
  const hn::ScalableTag<T> d;
  const auto value = hn::Set(d, LoadScalar<T>(a));
  for (int64_t i = 0; i < kSplatBytes; i += kLanes<T> * sizeof(T)) StoreAll(value, d, out + i);
}

template <typename T>
void Pair(const std::byte* a, const std::byte* b, const std::byte*, std::byte* out, int64_t count,
          uint32_t splats) {
  const hn::ScalableTag<T> d;
  Inputs in = {a, b, nullptr};
  for (; count >= kLanes<T>; count -= kLanes<T>, out += 2 * kLanes<T> * sizeof(T)) {
    hn::StoreInterleaved2(LoadAll(d, in.a), LoadAll(d, in.b), d, reinterpret_cast<T*>(out));
    in.Advance<2>(kLanes<T> * sizeof(T), splats);
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(out + 2 * i * sizeof(T), in.a + i * sizeof(T), sizeof(T));
    std::memcpy(out + (2 * i + 1) * sizeof(T), in.b + i * sizeof(T), sizeof(T));
  }
}

// clang-format off
template <typename T>
LaneKernel FloatKernel(LaneOp op) {
  switch (op) {
    case LaneOp::kDivide: return OverVectors<T, 2, Divide>;
    case LaneOp::kRemainder: return OverScalars<T, 2, FloatRemainder>;
    case LaneOp::kLessEqual: return OverVectors<T, 2, FloatLessEqual>;
    case LaneOp::kFloor: return OverScalars<T, 1, Floor>;
    case LaneOp::kCeil: return OverScalars<T, 1, Ceil>;
    case LaneOp::kRoundEven: return OverScalars<T, 1, RoundEven>;
    case LaneOp::kFusedMultiplyAdd: return OverScalars<T, 3, FusedMultiplyAdd>;
    case LaneOp::kSqrt: return OverVectors<T, 1, Sqrt>;
    default: return nullptr;
  }
}

template <typename T>
LaneKernel IntegerKernel(LaneOp op) {
  switch (op) {
    case LaneOp::kDivide: return OverScalars<T, 2, IntegerDivide>;
    case LaneOp::kRemainder: return OverScalars<T, 2, IntegerRemainder>;
    case LaneOp::kLessEqual: return OverVectors<T, 2, IntegerLessEqual>;
    case LaneOp::kShiftLeft: return OverVectors<Bits<T>, 2, Shift<true>>;
    case LaneOp::kShiftRight: return OverVectors<T, 2, Shift<false>>;
    case LaneOp::kRotateLeft: return OverVectors<Bits<T>, 2, RotateLeft>;
    case LaneOp::kCountLeadingZeros: return OverScalars<Bits<T>, 1, CountLeadingZeros>;
    case LaneOp::kPopulationCount: return OverVectors<Bits<T>, 1, PopulationCount>;
    case LaneOp::kMultiplyHigh: return OverScalars<T, 2, MultiplyHigh>;
    case LaneOp::kIntegerPower: return OverScalars<T, 2, IntegerPower>;
    default: return nullptr;
  }
}

template <typename T>
LaneKernel KernelOfType(LaneOp op) {
  switch (op) {
    case LaneOp::kSplat: return Splat<Bits<T>>;
    case LaneOp::kPair: return Pair<Bits<T>>;
    case LaneOp::kMultiplyAdd: return OverVectors<Wrapping<T>, 3, MultiplyAdd>;
    case LaneOp::kAdd: return OverVectors<Wrapping<T>, 2, Add>;
    case LaneOp::kSubtract: return OverVectors<Wrapping<T>, 2, Subtract>;
    case LaneOp::kMultiply: return OverVectors<Wrapping<T>, 2, Multiply>;
    case LaneOp::kMinimum: return OverVectors<T, 2, Least>;
    case LaneOp::kMaximum: return OverVectors<T, 2, Greatest>;
    case LaneOp::kEqual: return OverVectors<Wrapping<T>, 2, Equal>;
    case LaneOp::kNotEqual: return OverVectors<Wrapping<T>, 2, NotEqual>;
    case LaneOp::kLess: return OverVectors<T, 2, Less>;
    case LaneOp::kAnd: return OverVectors<Bits<T>, 2, And>;
    case LaneOp::kOr: return OverVectors<Bits<T>, 2, Or>;
    case LaneOp::kXor: return OverVectors<Bits<T>, 2, Xor>;
    case LaneOp::kSelect: return OverVectors<Bits<T>, 3, Select>;
    default: break;
  }
  if constexpr (hwy::IsFloat<T>()) {
    return FloatKernel<T>(op);
  } else {
    return IntegerKernel<T>(op);
  }
}
// clang-format on

LaneKernel ExactKernel(LaneOp op, ElementType type) {
  return ForLaneType(type, [op](auto lane) HWY_ATTR { return KernelOfType<decltype(lane)>(op); });
}

template <typename T, typename Op>
constexpr T IdentityOf() {
  using Limits = std::numeric_limits<T>;
  if (std::is_same_v<Op, Least>) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (std::is_same_v<Op, Greatest>) {
    return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  }
  if (std::is_same_v<Op, Multiply>) return 1;
  return std::is_same_v<Op, And> ? Limits::max() : -T{0};
}

template <typename Op, typename D>
HWY_INLINE hn::TFromD<D> FoldLanes(D d, hn::Vec<D> value) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(d) > 1) {
    const hn::Half<D> half;
    return FoldLanes<Op>(half, Op()(hn::LowerHalf(half, value), hn::UpperHalf(half, value)));
  }
#endif
  return hn::GetLane(hn::BitCast(d, value));
}

template <typename T, typename Op>
void FoldRows(const std::byte* in, int64_t rows, int64_t columns, std::byte* out) {
  constexpr int64_t kStep = kLanes<T>;
  const hn::ScalableTag<T> d;
  const auto identity = hn::Set(d, IdentityOf<T, Op>());
  const Op op;
  const int64_t rest = columns % kStep;
  for (int64_t r = 0; r < rows; ++r) {
    const T* row = reinterpret_cast<const T*>(in) + r * columns;
    auto total = identity;
    if (rest != 0) total = hn::IfThenElse(hn::FirstN(d, rest), LoadFirst(d, row, rest), identity);
    int64_t i = rest;
    for (; i + 4 * kStep <= columns; i += 4 * kStep) {
      total = op(total, op(op(LoadAll(d, row + i), LoadAll(d, row + i + kStep)),
                           op(LoadAll(d, row + i + 2 * kStep), LoadAll(d, row + i + 3 * kStep))));
    }
    for (; i < columns; i += kStep) total = op(total, LoadAll(d, row + i));
    reinterpret_cast<T*>(out)[r] = FoldLanes<Op>(d, total);
  }
}

// clang-format off
template <typename T>
RowFold FoldOfType(LaneOp op) {
  switch (op) {
    case LaneOp::kAdd: return FoldRows<Wrapping<T>, Add>;
    case LaneOp::kMultiply: return FoldRows<Wrapping<T>, Multiply>;
    case LaneOp::kMinimum: return FoldRows<T, Least>;
    case LaneOp::kMaximum: return FoldRows<T, Greatest>;
    case LaneOp::kAnd: return FoldRows<Bits<T>, And>;
    case LaneOp::kOr: return FoldRows<Bits<T>, Or>;
    case LaneOp::kXor: return FoldRows<Bits<T>, Xor>;
    default: return nullptr;
  }
}
// clang-format on

RowFold RowFoldFor(LaneOp op, ElementType type) {
  return ForLaneType(type, [op](auto lane) HWY_ATTR { return FoldOfType<decltype(lane)>(op); });
}

}  // namespace
}  // namespace xla_like::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_like::kernels {

HWY_EXPORT(ExactKernel);
HWY_EXPORT(RowFoldFor);

LaneKernel FindExactKernel(LaneOp op, ElementType type, Extent extent) {
  if (extent == Extent::kOneElement) return HWY_STATIC_DISPATCH(ExactKernel)(op, type);
  return HWY_DYNAMIC_DISPATCH(ExactKernel)(op, type);
}

RowFold FindRowFold(LaneOp op, ElementType type) {
  return HWY_DYNAMIC_DISPATCH(RowFoldFor)(op, type);
}

}  // namespace xla_like::kernels
#endif  // HWY_ONCE
