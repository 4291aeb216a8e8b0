#include "xla_like/core/narrow_float.h"

#include <gtest/gtest.h>

#include <cmath>

namespace xla_like {
namespace {

double RoundTo(ElementType type, double value) {
  return DecodeNarrowFloat(type, EncodeNarrowFloat(type, value));
}

TEST(NarrowFloat, EveryBitPatternRoundTrips) {
  for (const ElementTypeInfo& info : kElementTypes) {
    if (!IsNarrowFloat(info.type)) continue;
    for (int bits = 0; bits < 1 << info.bits; ++bits) {
      const float value = DecodeNarrowFloat(info.type, bits);
      if (std::isnan(value)) {
        ASSERT_TRUE(std::isnan(RoundTo(info.type, value))) << info.name;
      } else {
        ASSERT_EQ(EncodeNarrowFloat(info.type, value), bits) << info.name;
      }
    }
  }
}

TEST(NarrowFloat, HasThePublishedRanges) {
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF16, 0x7bff), 65504);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF16, 1), 0x1p-24);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kBF16, 0xbf80), -1);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E3M4, 0x6f), 15.5);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E4M3, 0x77), 240);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E4M3FN, 0x7e), 448);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E4M3FNUZ, 0x7f), 240);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E4M3B11FNUZ, 0x7f), 30);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E5M2, 0x7b), 57344);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E5M2FNUZ, 0x7f), 57344);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF8E8M0FNU, 0xfe), 0x1p127);
  EXPECT_EQ(DecodeNarrowFloat(ElementType::kF4E2M1FN, 0x7), 6);
}

TEST(NarrowFloat, RoundsTiesToEvenAndOverflowsByType) {
  EXPECT_EQ(RoundTo(ElementType::kBF16, 257), 256);
  EXPECT_EQ(RoundTo(ElementType::kBF16, 259), 260);
  EXPECT_EQ(RoundTo(ElementType::kF16, 0x1p-25), 0);
  EXPECT_EQ(RoundTo(ElementType::kF16, 65520), INFINITY);
  EXPECT_EQ(RoundTo(ElementType::kF8E4M3FN, 464), 448);
  EXPECT_TRUE(std::isnan(RoundTo(ElementType::kF8E4M3FN, 465)));
  EXPECT_EQ(RoundTo(ElementType::kF4E2M1FN, -100), -6);
}

}  // namespace
}  // namespace xla_like
