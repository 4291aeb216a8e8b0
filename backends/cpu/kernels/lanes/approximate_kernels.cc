// The transcendental functions.
//
// Highway's own hold over a limited range only, and ignore NaN and infinity. So these come from
// glibc's vector library, which is within 4 ulp everywhere. It treats special values one lane at a
// time, though, and a masked softmax is half made of them: the f32 exponential is written here. So
// is the f32 error function, for which it is slow.

#include <cmath>

#include "xla_like/backends/cpu/kernels/lanes/lane_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/lanes/approximate_kernels.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "xla_like/backends/cpu/kernels/lanes/lane_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::Vec<hn::ScalableTag<float>>;

// From the highest power down.
template <size_t kCount>
HWY_INLINE Floats Polynomial(const float (&coefficients)[kCount], Floats x) {
  const hn::ScalableTag<float> d;
  Floats sum = hn::Set(d, coefficients[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum, x, hn::Set(d, coefficients[i]));
  return sum;
}

// exp(x) = 2^n exp(r), where r = x - n log(2) is small.
struct FloatExp {
  HWY_INLINE Floats operator()(Floats x) const {
    const hn::ScalableTag<float> d;
    const auto set = [d](float value) HWY_ATTR { return hn::Set(d, value); };
    // Results that underflow are not computed, since processors are slow at it.
    const auto vanishes = hn::Lt(x, set(-104));
    x = hn::IfThenElse(hn::Gt(x, set(89)), set(89), hn::IfThenZeroElse(vanishes, x));

    const Floats rounder = set(0x1.8p23f);
    const Floats biased_n = hn::MulAdd(x, set(1.44269504f), rounder);
    const Floats n = hn::Sub(biased_n, rounder);
    const Floats r = hn::MulAdd(n, set(-1.42860677e-6f), hn::MulAdd(n, set(-0.693145752f), x));
    constexpr float kTaylor[] = {1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24,
                                 1.0f / 6,    0.5f,       1,          1};
    const Floats series = Polynomial(kTaylor, r);

#if HWY_TARGET == HWY_AVX3
    return hn::IfThenZeroElse(vanishes, Floats{_mm512_scalef_ps(series.raw, n.raw)});
#else
    // Two factors, because 2^n alone may be out of range.
    const hn::ScalableTag<int32_t> di;
    const auto exponent = hn::Sub(hn::BitCast(di, biased_n), hn::BitCast(di, rounder));
    const auto half = hn::ShiftRight<1>(exponent);
    const auto power_of_two = [=](auto e) HWY_ATTR {
      return hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(e, hn::Set(di, 127))));
    };
    const Floats scaled = hn::Mul(series, power_of_two(half));
    return hn::IfThenZeroElse(vanishes, hn::Mul(scaled, power_of_two(hn::Sub(exponent, half))));
#endif
  }
};

// The coefficients are minimax fits.
struct FloatErf {
  HWY_INLINE Floats operator()(Floats x) const {
    // erf(x) / x - 1 in x^2 up to 1, and log(erfc(x)) in x from 1 to 4.
    constexpr float kNear[] = {7.85385769e-05f, -0.000801019252f, 0.00518832756f, -0.0268538119f,
                               0.112835851f,    -0.376126258f,    0.128379166f};
    constexpr float kFar[] = {0.000186380084f, -0.0029476668f, 0.021838097f,    -0.103106821f,
                              -0.638144758f,   -1.12708923f,   -0.000341512592f};
    const hn::ScalableTag<float> d;
    const Floats one = hn::Set(d, 1), four = hn::Set(d, 4);
    const Floats size = hn::IfThenElse(hn::Gt(hn::Abs(x), four), four, hn::Abs(x));
    const Floats near = hn::MulAdd(Polynomial(kNear, hn::Mul(size, size)), size, size);
    const Floats far = hn::Sub(one, FloatExp()(Polynomial(kFar, size)));
    return hn::CopySignToAbs(hn::IfThenElse(hn::Gt(size, one), far, near), x);
  }
};

// X(op, name in the C library, number of arguments)
// clang-format off
#define XL_LIBRARY_FUNCTIONS(X) \
  X(kExp, exp, 1) X(kExpm1, expm1, 1) X(kLog, log, 1) X(kLog1p, log1p, 1) X(kPower, pow, 2) \
  X(kCbrt, cbrt, 1) X(kHypot, hypot, 2) X(kErf, erf, 1) X(kSin, sin, 1) X(kCos, cos, 1) \
  X(kTan, tan, 1) X(kAsin, asin, 1) X(kAcos, acos, 1) X(kAtan2, atan2, 2) X(kSinh, sinh, 1) \
  X(kCosh, cosh, 1) X(kTanh, tanh, 1) X(kAsinh, asinh, 1) X(kAcosh, acosh, 1) X(kAtanh, atanh, 1) \
  X(kExp2, exp2, 1) X(kLog2, log2, 1)
// clang-format on

}  // namespace

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

// The vector function ABI spells the instruction set, the lanes and the arguments into a name.
#if HWY_TARGET == HWY_AVX3
#define XL_FLOAT_PREFIX "_ZGVeN16"
#define XL_DOUBLE_PREFIX "_ZGVeN8"
using RawFloats = __m512;
using RawDoubles = __m512d;
#else
#define XL_FLOAT_PREFIX "_ZGVdN8"
#define XL_DOUBLE_PREFIX "_ZGVdN4"
using RawFloats = __m256;
using RawDoubles = __m256d;
#endif
#define XL_INFIX_1 "v_"
#define XL_INFIX_2 "vv_"
#define XL_PARAMETERS_1(Raw) Raw
#define XL_PARAMETERS_2(Raw) Raw, Raw

#define XL_DEFINE_FUNCTION(op, name, arity)                        \
  RawFloats name##_vector(XL_PARAMETERS_##arity(RawFloats)) asm(   \
      XL_FLOAT_PREFIX XL_INFIX_##arity #name "f");                 \
  RawDoubles name##_vector(XL_PARAMETERS_##arity(RawDoubles)) asm( \
      XL_DOUBLE_PREFIX XL_INFIX_##arity #name);                    \
  struct name##_op {                                               \
    template <typename V, typename... Rest>                        \
    HWY_INLINE V operator()(V first, Rest... rest) const {         \
      return V{name##_vector(first.raw, rest.raw...)};             \
    }                                                              \
  };
#define XL_LOOP OverVectors

#else

#define XL_DEFINE_FUNCTION(op, name, arity)            \
  struct name##_op {                                   \
    template <typename... T>                           \
    HWY_INLINE auto operator()(T... arguments) const { \
      return std::name(arguments...);                  \
    }                                                  \
  };
#define XL_LOOP OverScalars

#endif

XL_LIBRARY_FUNCTIONS(XL_DEFINE_FUNCTION)

namespace {

LaneKernel ApproximateKernel(LaneOp op, ElementType type) {
  const bool single = type == ElementType::kF32;
  if (!single && type != ElementType::kF64) return nullptr;
  if (single && op == LaneOp::kExp) return OverVectors<float, 1, FloatExp>;
  if (single && op == LaneOp::kErf) return OverVectors<float, 1, FloatErf>;
#define XL_FIND(kind, name, arity) \
  if (op == LaneOp::kind)          \
    return single ? XL_LOOP<float, arity, name##_op> : XL_LOOP<double, arity, name##_op>;
  XL_LIBRARY_FUNCTIONS(XL_FIND)
  return nullptr;
}

#undef XL_DEFINE_FUNCTION
#undef XL_DOUBLE_PREFIX
#undef XL_FLOAT_PREFIX
#undef XL_LOOP

}  // namespace
}  // namespace xla_like::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_like::kernels {

HWY_EXPORT(ApproximateKernel);

LaneKernel FindApproximateKernel(LaneOp op, ElementType type) {
  return HWY_DYNAMIC_DISPATCH(ApproximateKernel)(op, type);
}

}  // namespace xla_like::kernels
#endif  // HWY_ONCE
