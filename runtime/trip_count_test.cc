#include "xla_like/runtime/trip_count.h"

#include "absl/strings/substitute.h"
#include "xla_like/core/test_support.h"
#include "xla_like/hlo/parser.h"

namespace xla_like::runtime {
namespace {

std::optional<int64_t> Trips(absl::string_view type, int start, absl::string_view step, int amount,
                             absl::string_view direction, int limit) {
  const auto module = ParseModule(absl::Substitute(R"(HloModule m
    condition {
      state = ($0[], $0[]) parameter(0)
      i = $0[] get-tuple-element(state), index=0
      limit = $0[] get-tuple-element(state), index=1
      ROOT go = pred[] compare(i, limit), direction=$4
    }
    advance {
      old = $0[] parameter(0)
      amount = $0[] constant($3)
      ROOT new = $0[] $2(old, amount)
    }
    body {
      state = ($0[], $0[]) parameter(0)
      i = $0[] get-tuple-element(state), index=0
      limit = $0[] get-tuple-element(state), index=1
      next = $0[] fusion(i), kind=kLoop, calls=advance
      ROOT out = ($0[], $0[]) tuple(next, limit)
    }
    ENTRY main {
      start = $0[] constant($1)
      limit = $0[] constant($5)
      first = ($0[], $0[]) tuple(start, limit)
      ROOT loop = ($0[], $0[]) while(first), condition=condition, body=body
    })",
                                                   type, start, step, amount, direction, limit));
  return KnownTripCount(*module.value()->entry()->root());
}

TEST(TripCountTest, CountsUpAndDown) {
  EXPECT_EQ(Trips("s32", 0, "add", 1, "LT", 10), 10);
  EXPECT_EQ(Trips("u8", 1, "add", 3, "LE", 10), 4);
  EXPECT_EQ(Trips("s64", 5, "subtract", 2, "GT", -2), 4);
  EXPECT_EQ(Trips("s32", 5, "add", -1, "GE", 0), 6);
  EXPECT_EQ(Trips("s32", 7, "add", 1, "LT", 7), 0);
}

TEST(TripCountTest, LeavesAloneWhatWrapsOrIsNoCount) {
  EXPECT_EQ(Trips("s8", 0, "add", 100, "LT", 127), std::nullopt);
  EXPECT_EQ(Trips("u32", 5, "subtract", 1, "GE", 0), std::nullopt);
  EXPECT_EQ(Trips("s32", 0, "add", -1, "LT", 10), std::nullopt);
  EXPECT_EQ(Trips("s32", 1, "multiply", 2, "LT", 10), std::nullopt);
  EXPECT_EQ(Trips("f32", 0, "add", 1, "LT", 10), std::nullopt);
}

}  // namespace
}  // namespace xla_like::runtime
