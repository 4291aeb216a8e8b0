#include "xla_like/hlo/shape.h"

#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

TEST(ShapeTest, TuplesKnowTheirLeaves) {
  const Shape shape = *ParseShape("(f32[2,3], (), (token[], c128[4]), s4[5])");
  EXPECT_EQ(shape.leaf_count(), 4);
  EXPECT_EQ(shape.leaf_offset(3), 3);
  EXPECT_EQ(shape.Leaves()[2].ToString(), "c128[4]");
  EXPECT_EQ(shape.byte_size(), 24 + 64 + 5);
}

TEST(ShapeTest, LayoutsDoNotCountForEquality) {
  const Shape shape = *ParseShape("(f32[2,3]{0,1:T(8,128)(2,1)S(1)}, s32[]{:T(256)})");
  EXPECT_EQ(shape.ToStringWithLayout(), "(f32[2,3]{0,1}, s32[])");
  EXPECT_FALSE(shape.has_default_layout());
  EXPECT_TRUE(shape == shape.WithDefaultLayout());
  EXPECT_TRUE(shape.WithDefaultLayout().has_default_layout());
}

TEST(ShapeTest, EmptyTuplesCountTowardsTheLimit) {
  Shape shape = Shape::Tuple({});
  for (int level = 0; level < 40; ++level) shape = Shape::Tuple({shape, shape});
  EXPECT_FALSE(shape.FitsLimits());
}

TEST(ShapeTest, SizesThatOverflowAreRefused) {
  for (const char* text : {"f32[4294967296,4294967296]", "f32[0,4294967296,4294967296]", "f32[-1]",
                           "(s8[281474976710656], s8[1])"}) {
    EXPECT_TRUE(FailsWith(ParseShape(text).status(), {"2^48 bytes"})) << text;
  }
  EXPECT_TRUE(FailsWith(ParseShape(std::string(100000, '(')).status(), {"nested more than 64"}));
}

}  // namespace
}  // namespace xla_like
