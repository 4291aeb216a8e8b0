// Unit tests of collectives, written with the kit. docs/testing.md goes through them.

#include <vector>

#include "xla_like/testing.h"

namespace {

using namespace xla_like;        // NOLINT(google-build-using-namespace)
using namespace xla_like::test;  // NOLINT(google-build-using-namespace)

constexpr char kSum[] = R"(
HloModule sum
add {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}
ENTRY main {
  mine = f32[2] parameter(0)
  ROOT total = f32[2] all-reduce(mine), replica_groups={}, to_apply=add
})";

TEST(Sum, OfHloOnTwoProcesses) {
  EXPECT_THAT(RunHlo({"shm", 2}, kSum, {{1, 2}, {3, 4}}), ResultsAre({4, 6}));
}

TEST(Sum, OfAFunctionOfTheRank) {
  const Outcome outcome = RunHlo({"tcp", 3}, kSum, [](int rank) { return 0.1 * rank; });
  EXPECT_THAT(outcome, ResultsAre("f32[2] {0.3, 0.3}", {.relative = 1e-6}));
  EXPECT_THAT(outcome, SameOnAllRanks());
}

// The code under test.
Future StartSum(Communicator& communicator, std::vector<float>& values) {
  const BufferView view = BufferView::Of(values);
  return communicator.AllReduce(view, view, ElementType::kF32, ReductionKind::kSum);
}

TEST(Sum, OfALambdaOnFourThreads) {
  OnRanks({"threads", 4}, [](Rank& rank) {
    std::vector<float> values = {1, static_cast<float>(rank.index)};
    ASSERT_THAT(StartSum(*rank.communicator, values).Await(), Succeeds());
    EXPECT_THAT(values, ArrayIs({4, 6}));
  });
}

TEST(Sum, IsRightInAnyOrder) {
  ForEachSeed(20, [](uint64_t seed) {
    const Faults faults = {.seed = seed, .max_delay = absl::Milliseconds(1), .reorder = true};
    OnRanks({.num_ranks = 3, .faults = faults}, [](Rank& rank) {
      std::vector<float> ones = {1}, twos = {2};
      const Future sums[] = {StartSum(*rank.communicator, ones),
                             StartSum(*rank.communicator, twos)};
      ASSERT_THAT(AwaitAll(sums), Succeeds());  // To await only sums[1] would fail the test.
      EXPECT_EQ(ones[0] + twos[0], 9);
    });
  });
}

TEST(Sum, NamesARankThatDies) {
  const Job job = {.backend = "shm", .num_ranks = 3, .faults = {.deaths = {{.rank = 1}}}};
  EXPECT_THAT(RunHlo(job, kSum, {1, 2}), FailsNamingRank(1));
}

}  // namespace
