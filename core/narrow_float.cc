#include "xla_like/core/narrow_float.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace xla_like {
namespace {

enum class Specials {
  kIeee,            // The top exponent holds infinity and NaN.
  kAllOnesIsNan,    // No infinity.
  kMinusZeroIsNan,  // No infinity and no -0.
  kNone,
};

struct Format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  int sign_bit() const { return 1 << (exponent_bits + mantissa_bits); }
  int infinity() const { return sign_bit() - (1 << mantissa_bits); }
  int largest() const {
    if (specials == Specials::kIeee) return infinity() - 1;
    return sign_bit() - (specials == Specials::kAllOnesIsNan ? 2 : 1);
  }
  int nan(int sign) const {
    if (specials == Specials::kIeee) return sign | infinity() | 1 << (mantissa_bits - 1);
    if (specials == Specials::kAllOnesIsNan) return sign | (sign_bit() - 1);
    return specials == Specials::kNone ? sign ^ sign_bit() : sign_bit();
  }
};

Format FormatOf(ElementType type) {
  switch (type) {
    case ElementType::kF4E2M1FN:
      return {2, 1, 1, Specials::kNone};
    case ElementType::kF8E3M4:
      return {3, 4, 3, Specials::kIeee};
    case ElementType::kF8E4M3:
      return {4, 3, 7, Specials::kIeee};
    case ElementType::kF8E4M3FN:
      return {4, 3, 7, Specials::kAllOnesIsNan};
    case ElementType::kF8E4M3FNUZ:
      return {4, 3, 8, Specials::kMinusZeroIsNan};
    case ElementType::kF8E4M3B11FNUZ:
      return {4, 3, 11, Specials::kMinusZeroIsNan};
    case ElementType::kF8E5M2:
      return {5, 2, 15, Specials::kIeee};
    case ElementType::kF8E5M2FNUZ:
      return {5, 2, 16, Specials::kMinusZeroIsNan};
    case ElementType::kF16:
      return {5, 10, 15, Specials::kIeee};
    default:
      return {8, 7, 127, Specials::kIeee};
  }
}

// f8e8m0fnu is a bare exponent: no sign, no zero and no mantissa.
constexpr int kPowerOfTwoBias = 127;
constexpr int kPowerOfTwoNan = 255;

uint16_t EncodePowerOfTwo(double value) {
  if (!(value > 0) || std::isinf(value)) return kPowerOfTwoNan;
  int exponent = std::ilogb(value);
  if (std::ldexp(value, -exponent) >= 1.5) ++exponent;
  return std::clamp(exponent + kPowerOfTwoBias, 0, kPowerOfTwoNan);
}

}  // namespace

float DecodeNarrowFloat(ElementType type, uint16_t bits) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  if (type == ElementType::kF8E8M0FNU) {
    return bits == kPowerOfTwoNan ? kNan : std::ldexp(1.0f, bits - kPowerOfTwoBias);
  }
  const Format format = FormatOf(type);
  if (format.specials == Specials::kMinusZeroIsNan && bits == format.sign_bit()) return kNan;
  const float sign = (bits & format.sign_bit()) != 0 ? -1 : 1;
  const int magnitude = bits & (format.sign_bit() - 1);
  if (magnitude > format.largest()) {
    const bool infinite = format.specials == Specials::kIeee && magnitude == format.infinity();
    return std::copysign(infinite ? std::numeric_limits<float>::infinity() : kNan, sign);
  }
  const int exponent = std::max(magnitude >> format.mantissa_bits, 1);
  const int significand = magnitude - ((exponent - 1) << format.mantissa_bits);
  return sign *
         std::ldexp(static_cast<float>(significand), exponent - format.bias - format.mantissa_bits);
}

uint16_t EncodeNarrowFloat(ElementType type, double value) {
  if (type == ElementType::kF8E8M0FNU) return EncodePowerOfTwo(value);
  const Format format = FormatOf(type);
  const int sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return format.nan(sign);

  // The cap overflows every format, and keeps the arithmetic below in range.
  const double size = std::min(std::abs(value), 0x1p200);
  const int exponent = size == 0 ? 1 : std::max(std::ilogb(size) + format.bias, 1);
  const auto significand = static_cast<int>(
      std::nearbyint(std::ldexp(size, format.mantissa_bits + format.bias - exponent)));
  // A significand that rounded up to the next power of two carries into the exponent.
  const int magnitude = ((exponent - 1) << format.mantissa_bits) + significand;
  if (magnitude > format.largest()) {
    if (format.specials == Specials::kIeee) return sign | format.infinity();
    return format.specials == Specials::kNone ? sign | format.largest() : format.nan(sign);
  }
  if (magnitude == 0 && format.specials == Specials::kMinusZeroIsNan) return 0;
  return sign | magnitude;
}

}  // namespace xla_like
