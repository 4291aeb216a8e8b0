#include "xla_like/backends/common/elemental/complex_math.h"

#include <cmath>
#include <limits>

namespace xla_like::kernels {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Complex {
  Expression re, im;
};

Expression Exp(Expression x) { return Apply(LaneOp::kExp, x); }
Expression Sin(Expression x) { return Apply(LaneOp::kSin, x); }
Expression Cos(Expression x) { return Apply(LaneOp::kCos, x); }
Expression Atan2(Expression y, Expression x) { return Apply(LaneOp::kAtan2, y, x); }
Expression IsInfinite(Expression x) { return Equal(Abs(x), kInfinity); }
Expression IsFinite(Expression x) { return Abs(x) < kInfinity; }
// A product in which a zero `factor` wins over infinity and NaN.
Expression Scale(Expression size, Expression factor) {
  return Select(Equal(factor, 0), factor, size * factor);
}

Complex Select(Expression mask, Complex a, Complex b) {
  return {Select(mask, a.re, b.re), Select(mask, a.im, b.im)};
}
Complex Real(Complex like, double value) { return {like.re.Number(value), like.re.Number(0)}; }
Expression IsZero(Complex z) { return Equal(z.re, 0) & Equal(z.im, 0); }
Expression Modulus(Complex z) { return Apply(LaneOp::kHypot, z.re, z.im); }
Complex TimesI(Complex z) { return {-z.im, z.re}; }
Complex OverI(Complex z) { return {z.im, -z.re}; }

Complex operator-(Complex z) { return {-z.re, -z.im}; }
Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
Complex operator+(Complex a, double b) { return {a.re + b, a.im}; }
Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// The direction of an infinite number, with parts of size 0 or 1.
Complex Direction(Complex z) {
  const Expression one = z.re.Number(1);
  return {CopySign(one & IsInfinite(z.re), z.re), CopySign(one & IsInfinite(z.im), z.im)};
}

// C99's results where the formula gives NaN for both parts.
Complex RecoverQuotient(Complex a, Complex b, Complex quotient) {
  const auto times_conjugate = [](Complex x, Complex y, double scale) {
    return Complex{(x.re * y.re + x.im * y.im) * scale, (x.im * y.re - x.re * y.im) * scale};
  };
  const auto is_infinite = [](Complex z) { return IsInfinite(z.re) | IsInfinite(z.im); };
  const auto is_finite = [](Complex z) { return IsFinite(z.re) & IsFinite(z.im); };
  const Expression infinity = CopySign(b.re.Number(kInfinity), b.re);
  Complex recovered =
      Select(is_finite(a) & is_infinite(b), times_conjugate(a, Direction(b), 0), quotient);
  recovered =
      Select(is_infinite(a) & is_finite(b), times_conjugate(Direction(a), b, kInfinity), recovered);
  recovered = Select(IsZero(b), {infinity * a.re, infinity * a.im}, recovered);
  return Select(IsNan(quotient.re) & IsNan(quotient.im), recovered, quotient);
}

// Smith's method, which does not overflow in squaring the divisor.
Complex operator/(Complex a, Complex b) {
  const Expression turned = Abs(b.re) < Abs(b.im);
  const Complex n = Select(turned, OverI(a), a);
  const Complex d = Select(turned, OverI(b), b);
  const Expression ratio = d.im / d.re;
  const Expression scale = d.re + ratio * d.im;
  return RecoverQuotient(a, b, {(n.re + n.im * ratio) / scale, (n.im - n.re * ratio) / scale});
}

Complex Exp(Complex z) {
  // Two halves, since the product may be finite where exp(re) is not.
  const Expression whole = Exp(z.re);
  const Expression half = Exp(z.re * 0.5);
  const auto times_size = [&](Expression factor) {
    return Select(IsInfinite(whole), Scale(half, Scale(half, factor)), Scale(whole, factor));
  };
  return {times_size(Cos(z.im)), times_size(Sin(z.im))};
}

Complex Expm1(Complex z) {
  const Expression half_sine = Sin(z.im * 0.5);
  return {Apply(LaneOp::kExpm1, z.re) * Cos(z.im) - 2 * half_sine * half_sine, Exp(z).im};
}

Complex Log(Complex z) {
  const Expression larger = Max(Abs(z.re), Abs(z.im));
  const Expression smaller = Min(Abs(z.re), Abs(z.im));
  const Expression near_one =
      Apply(LaneOp::kLog1p, (larger - 1) * (larger + 1) + smaller * smaller) * 0.5;
  return {Select(Abs(larger - 1) < 0.5, near_one, Apply(LaneOp::kLog, Modulus(z))),
          Atan2(z.im, z.re)};
}

Complex Log1p(Complex z) {
  const Complex plain = Log(z + 1);
  const Expression small = Apply(LaneOp::kLog1p, z.re * (z.re + 2) + z.im * z.im) * 0.5;
  return {Select(Max(Abs(z.re), Abs(z.im)) < 0.5, small, plain.re), plain.im};
}

Complex Sqrt(Complex z) {
  const Expression larger =
      Apply(LaneOp::kSqrt, Abs(z.re) * 0.5 + Modulus({z.re * 0.5, z.im * 0.5}));
  const Expression smaller = Select(Equal(larger, 0), larger, Abs(z.im) / (larger * 2));
  const Complex root = Select(z.re < 0, Complex{smaller, larger}, Complex{larger, smaller});
  return Select(IsInfinite(z.im), {Abs(z.im), z.im}, Complex{root.re, CopySign(root.im, z.im)});
}

Complex Power(Complex base, Complex exponent) {
  const Complex of_zero = Select(Equal(exponent.im, 0) & (exponent.re > 0) & IsZero(base),
                                 Real(base, 0), Exp(exponent * Log(base)));
  return Select(IsZero(exponent) | IsZero(base + -1), Real(base, 1), of_zero);
}

Complex Sinh(Complex z) {
  return {Cos(z.im) * Apply(LaneOp::kSinh, z.re), Scale(Apply(LaneOp::kCosh, z.re), Sin(z.im))};
}

Complex Cosh(Complex z) {
  const Expression sinh = Apply(LaneOp::kSinh, z.re);
  return {Cos(z.im) * Apply(LaneOp::kCosh, z.re),
          Select(IsInfinite(sinh), Scale(sinh, Sin(z.im)), sinh * Sin(z.im))};
}

// This and the inverse functions follow Kahan, "Branch cuts for complex elementary functions".
Complex Tanh(Complex z) {
  const Expression tan = Apply(LaneOp::kTan, z.im);
  const Expression sinh = Apply(LaneOp::kSinh, z.re);
  const Expression beta = tan * tan + 1;
  const Expression scale = beta * sinh * sinh + 1;
  const Complex saturated = {CopySign(z.re.Number(1), z.re), CopySign(z.re.Number(0), tan)};
  return Select(Abs(z.re) > 20, saturated,
                Complex{beta * Apply(LaneOp::kCosh, z.re) * sinh / scale, tan / scale});
}

Complex Asin(Complex z) {
  const Complex m = Sqrt(-z + 1), p = Sqrt(z + 1);
  return {Atan2(z.re, m.re * p.re - m.im * p.im), Apply(LaneOp::kAsinh, m.re * p.im - m.im * p.re)};
}

Complex Acos(Complex z) { return {2 * Atan2(Sqrt(-z + 1).re, Sqrt(z + 1).re), -Asin(z).im}; }

Complex Acosh(Complex z) {
  const Complex m = Sqrt(z + -1), p = Sqrt(z + 1);
  return {Apply(LaneOp::kAsinh, m.re * p.re + m.im * p.im), 2 * Atan2(m.im, p.re)};
}

Complex Atanh(Complex z) {
  const Complex twice = Log1p(z) + -Log1p(-z);
  return {twice.re * 0.5, twice.im * 0.5};
}

Complex Sign(Complex z) {
  return Select(IsZero(z), Real(z, 0), Complex{z.re / Modulus(z), z.im / Modulus(z)});
}

// clang-format off
std::optional<Complex> ComplexResult(HloOpcode opcode, Complex a, Complex b) {
  switch (opcode) {
    case HloOpcode::kAcos: return Acos(a);
    case HloOpcode::kAcosh: return Acosh(a);
    case HloOpcode::kAdd: return a + b;
    case HloOpcode::kAsin: return Asin(a);
    case HloOpcode::kAsinh: return OverI(Asin(TimesI(a)));
    case HloOpcode::kAtan2: return OverI(Log((b + TimesI(a)) / Sqrt(b * b + a * a)));
    case HloOpcode::kAtanh: return Atanh(a);
    case HloOpcode::kCbrt: return Power(a, Real(a, 1.0 / 3));
    case HloOpcode::kCos: return Cosh(TimesI(a));
    case HloOpcode::kCosh: return Cosh(a);
    case HloOpcode::kDivide: return a / b;
    case HloOpcode::kExp: return Exp(a);
    case HloOpcode::kExp2: return Exp({a.re * M_LN2, a.im * M_LN2});
    case HloOpcode::kExpm1: return Expm1(a);
    case HloOpcode::kLog: return Log(a);
    case HloOpcode::kLog1p: return Log1p(a);
    case HloOpcode::kLog2: return {{Log(a).re / M_LN2, Log(a).im / M_LN2}};
    case HloOpcode::kLogistic: return Real(a, 1) / (Exp(-a) + 1);
    case HloOpcode::kMultiply: return a * b;
    case HloOpcode::kNegate: return -a;
    case HloOpcode::kPower: return Power(a, b);
    case HloOpcode::kRsqrt: return Real(a, 1) / Sqrt(a);
    case HloOpcode::kSign: return Sign(a);
    case HloOpcode::kSin: return OverI(Sinh(TimesI(a)));
    case HloOpcode::kSinh: return Sinh(a);
    case HloOpcode::kSqrt: return Sqrt(a);
    case HloOpcode::kSubtract: return Complex{a.re - b.re, a.im - b.im};
    case HloOpcode::kTan: return OverI(Tanh(TimesI(a)));
    case HloOpcode::kTanh: return Tanh(a);
    default: return std::nullopt;
  }
}
// clang-format on

}  // namespace

std::optional<Element> EmitComplex(HloOpcode opcode, const Element& lhs, const Element& rhs) {
  const Complex a = {lhs.real, lhs.imaginary};
  const Complex b = {rhs.real, rhs.imaginary};
  if (opcode == HloOpcode::kAbs) return MakeElement(a.re.type, Modulus(a));
  if (opcode == HloOpcode::kReal) return MakeElement(a.re.type, a.re);
  if (opcode == HloOpcode::kImag) return MakeElement(a.re.type, a.im);
  const std::optional<Complex> result = ComplexResult(opcode, a, b);
  if (!result) return std::nullopt;
  return MakeComplex(result->re, result->im);
}

}  // namespace xla_like::kernels
