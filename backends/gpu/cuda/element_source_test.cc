#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "gtest/gtest.h"
#include "xla_like/core/narrow_float.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __device__
#define __forceinline__ inline
// NOLINTEND(bugprone-reserved-identifier)
#include "backends/gpu/cuda/elements.cuh"

namespace xla_like {
namespace {

// Every value of the type, the ties between neighbours, and the doubles next to those.
template <typename E>
void ExpectConversionsOf(ElementType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (int bits = 0; bits < 1 << BitWidth(type); ++bits) {
    const float value = DecodeNarrowFloat(type, bits);
    if (std::isnan(value)) {
      ASSERT_TRUE(std::isnan(E::Load(bits)));
    } else {
      ASSERT_EQ(std::bit_cast<uint32_t>(E::Load(bits)), std::bit_cast<uint32_t>(value));
    }
    const double next = DecodeNarrowFloat(type, (bits + 1) % (1 << BitWidth(type)));
    const double tie = (value + next) / 2;
    for (double x : {double{value}, -1.0 * value, value * 1.07, value * 1e60, value * 1e-60, tie,
                     std::nextafter(tie, kInfinity), std::nextafter(tie, -kInfinity)}) {
      ASSERT_EQ(E::Store(xl::RoundToOdd(x)), EncodeNarrowFloat(type, x))
          << ElementTypeName(type) << " " << x;
    }
  }
}

TEST(ElementSourceTest, NarrowFloatsConvertAsOnTheHost) {
  using enum ElementType;
  ExpectConversionsOf<xl::f4e2m1fn>(kF4E2M1FN);
  ExpectConversionsOf<xl::f8e3m4>(kF8E3M4);
  ExpectConversionsOf<xl::f8e4m3>(kF8E4M3);
  ExpectConversionsOf<xl::f8e4m3fn>(kF8E4M3FN);
  ExpectConversionsOf<xl::f8e4m3fnuz>(kF8E4M3FNUZ);
  ExpectConversionsOf<xl::f8e4m3b11fnuz>(kF8E4M3B11FNUZ);
  ExpectConversionsOf<xl::f8e5m2>(kF8E5M2);
  ExpectConversionsOf<xl::f8e5m2fnuz>(kF8E5M2FNUZ);
  ExpectConversionsOf<xl::f8e8m0fnu>(kF8E8M0FNU);
  ExpectConversionsOf<xl::f16>(kF16);
  ExpectConversionsOf<xl::bf16>(kBF16);
}

TEST(ElementSourceTest, ReductionsFollowTheRules) {
  EXPECT_TRUE(std::signbit(xl::Min<xl::f32>(0.0f, -0.0f)));
  EXPECT_FALSE(std::signbit(xl::Max<xl::f64>(-0.0, 0.0)));
  EXPECT_TRUE(std::isnan(xl::Min<xl::bf16>(1.0f, NAN)));
  EXPECT_TRUE(std::isnan(xl::Max<xl::bf16>(NAN, 1.0f)));
  EXPECT_EQ(xl::s4::Store(xl::Sum<xl::s4>(xl::int8{7}, xl::int8{1})), -8);
  EXPECT_EQ(xl::Product<xl::u16>(xl::uint16{65535}, xl::uint16{65535}), 1);
  EXPECT_EQ(xl::Sum<xl::pred>(xl::uint8{1}, xl::uint8{1}), 1);
}

}  // namespace
}  // namespace xla_like
