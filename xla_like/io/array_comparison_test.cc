#include "xla_like/io/array_comparison.h"

#include <gtest/gtest.h>

#include "xla_like/hlo/parser.h"

namespace xla_like {
namespace {

std::string Compare(const std::string& shape, const std::string& got, const std::string& want,
                    Tolerance tolerance = {}) {
  const Literal a = ParseLiteral(shape + " " + got).value();
  const Literal b = ParseLiteral(shape + " " + want).value();
  return DescribeMismatch(a.shape(), a.bytes().data(), b.bytes().data(), tolerance).value_or("");
}

TEST(ArrayComparisonTest, NamesTheFirstDifference) {
  EXPECT_EQ(Compare("s32[2,2]", "{{1,2},{3,4}}", "{{1,2},{5,6}}", {.relative = 9, .absolute = 9}),
            "at [1,0]: got 3, expected 5 (2 of 4 elements differ)");
}

TEST(ArrayComparisonTest, ToleranceScalesWithTheExpectedValue) {
  for (const char* shape : {"f64[]", "f32[]", "bf16[]", "f8e4m3fn[]"}) {
    EXPECT_EQ(Compare(shape, "2", "8", {.relative = 0.5, .absolute = 2}), "");
    EXPECT_NE(Compare(shape, "8", "2", {.relative = 0.5, .absolute = 2}), "");
  }
  EXPECT_EQ(Compare("c64[]", "(3,4)", "(0,0)", {.absolute = 5}), "");
  EXPECT_NE(Compare("c128[]", "(3,4)", "(0,0)", {.absolute = 4.5}), "");
}

TEST(ArrayComparisonTest, NoToleranceBridgesInfinityOrNan) {
  EXPECT_EQ(Compare("f32[3]", "{nan,inf,0}", "{-nan,inf,-0}"), "");
  for (const char* got : {"1", "-inf", "nan"}) {
    EXPECT_NE(Compare("f32[]", got, "inf", {.relative = 1}), "") << got;
  }
  EXPECT_NE(Compare("f32[]", "1", "nan", {.relative = 1}), "");
}

}  // namespace
}  // namespace xla_like
