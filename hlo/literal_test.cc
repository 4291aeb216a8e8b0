#include "xla_like/hlo/literal.h"

#include <cstring>
#include <random>

#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

uint64_t BitsOf(absl::string_view text) {
  const Literal literal = *ParseLiteral(text);
  uint64_t bits = 0;
  std::memcpy(&bits, literal.bytes().data(), literal.bytes().size());
  return bits;
}

TEST(LiteralTest, ReadsEveryFormOfValue) {
  EXPECT_EQ(BitsOf("f32[] -nan(0x123)"), 0xFF800123);
  EXPECT_EQ(BitsOf("f16[2] {nan, -inf}"), 0xFC007E00);
  EXPECT_EQ(BitsOf("bf16[] 3.39e+38"), 0x7F7F);
  EXPECT_EQ(BitsOf("c64[] (1, -0)"), 0x800000003F800000);
  EXPECT_EQ(BitsOf("u64[] 18446744073709551615"), ~uint64_t{0});
  EXPECT_EQ(BitsOf("s4[2,1]{0,1} { /*i0=0*/ {-8}, {7} }"), 0x07F8);
  EXPECT_EQ(BitsOf("(pred[3], s8[2,0], u8[]) ({true, 0, 1}, { {}, {} }, 9)"), 0x09010001);
}

TEST(LiteralTest, RefusesWhatDoesNotFit) {
  for (const char* text : {"s8[] 128", "u4[] -1", "f16[] 70000", "s32[] 1.5", "f32[] nan(0x0)"}) {
    EXPECT_TRUE(FailsWith(ParseLiteral(text).status(), {"a value in the range of"})) << text;
  }
  EXPECT_TRUE(FailsWith(ParseLiteral("f32[3] {1, 2}").status(), {"3 elements", "found 2"}));
  EXPECT_TRUE(FailsWith(ParseLiteral("f32[1] {1, 2}").status(), {"found more"}));
  EXPECT_TRUE(FailsWith(ParseLiteral("f32[1000000000000] {1}").status(), {"too little text"}));
  for (const char* text : {"f32[50] {...}", "f32[1000000000] {...}", "(f32[50]) ({...})"}) {
    EXPECT_TRUE(FailsWith(ParseLiteral(text).status(), {"--xla_dump_large_constants"})) << text;
  }
}

TEST(LiteralTest, RandomBitsOfEveryTypeRoundTrip) {
  std::mt19937 random(1);
  for (const ElementTypeInfo& info : kElementTypes) {
    Literal literal(Shape(info.type, {40, 50}));
    const unsigned mask = info.type == ElementType::kPred ? 1 : (1U << std::min(info.bits, 8)) - 1;
    for (std::byte& byte : literal.mutable_bytes()) byte = static_cast<std::byte>(random() & mask);
    for (int i = 0; IsSigned(info.type) && i < 2000; ++i)
      literal.SetInteger(i, literal.GetInteger(i));
    XL_ASSERT_OK_AND_ASSIGN(const Literal again,
                            ParseLiteral(literal.shape().ToString() + " " + PrintLiteral(literal)));
    EXPECT_TRUE(again == literal) << info.name;
  }
}

}  // namespace
}  // namespace xla_like
