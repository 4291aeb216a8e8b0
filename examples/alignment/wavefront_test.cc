#include "xla_like/examples/alignment/wavefront.h"

#include "xla_like/core/test_support.h"
#include "xla_like/examples/alignment/reference.h"

namespace xla_like::alignment {
namespace {

void ExpectScore(const std::string& pattern, const std::string& text, Penalties penalties,
                 Grid grid) {
  XL_ASSERT_OK_AND_ASSIGN(const int64_t score, WavefrontScore(pattern, text, penalties, grid));
  EXPECT_EQ(score, DynamicProgrammingScore(pattern, text, penalties))
      << pattern << " and " << text << " on " << grid.rows << "x" << grid.columns;
}

TEST(DynamicProgramming, GivesScoresThatAreWorkedByHand) {
  EXPECT_EQ(DynamicProgrammingScore("GATTACA", "GATTACA", {}), 0);
  EXPECT_EQ(DynamicProgrammingScore("GATTACA", "GACTACA", {}), 4);
  EXPECT_EQ(DynamicProgrammingScore("GATTACA", "GACA", {}), 6 + 3 * 2);
  EXPECT_EQ(DynamicProgrammingScore("", "AC", {}), 6 + 2 * 2);
  EXPECT_EQ(DynamicProgrammingScore("AAA", "CCC", {.mismatch = 9}), 2 * (6 + 3 * 2));
}

// The long gap carries the fronts across ranks, and round the ends of rows.
TEST(Wavefront, AgreesOnTwelveByTwelveRanks) {
  std::mt19937 random(7);
  const std::string pattern = RandomDna(200, random);
  ExpectScore(pattern, Mutated(pattern, 0.03, random).erase(60, 45), {}, {12, 12});
}

TEST(Wavefront, AgreesOnRandomSequencesPenaltiesAndGrids) {
  std::mt19937 random(11);
  const auto from_one_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (int trial = 0; trial < 30; ++trial) {
    const std::string pattern = RandomDna(from_one_to(70), random);
    const std::string text =
        trial % 3 == 0 ? RandomDna(from_one_to(30), random) : Mutated(pattern, 0.08, random);
    ExpectScore(pattern, text, {from_one_to(6), from_one_to(7) - 1, from_one_to(3)},
                {from_one_to(3), from_one_to(3)});
  }
}

TEST(Wavefront, TakesEmptyAndEqualSequencesOfAnyBytes) {
  ExpectScore("", "", {}, {2, 2});
  ExpectScore("", "ACG", {}, {2, 2});
  ExpectScore("ACG", "", {}, {2, 3});
  ExpectScore(std::string(50, '\xFF'), std::string(50, '\xFF'), {}, {1, 2});
  ExpectScore("\xFE", "\xFE\xFF\xFF", {}, {2, 1});
}

TEST(Wavefront, RefusesPenaltiesThatWouldNeverAdvance) {
  EXPECT_TRUE(FailsWith(WavefrontScore("A", "C", {.mismatch = 0}, {}).status(), {"penalties"}));
}

}  // namespace
}  // namespace xla_like::alignment
