#include "xla_like/core/schedules/selection.h"

#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/test_support.h"

namespace xla_like::schedules {
namespace {

TEST(SelectionTest, EveryChoiceSupportsItsOperationAndKeepsOrderIfAsked) {
  for (bool reproducible : {false, true}) {
    XL_ASSERT_OK_AND_ASSIGN(const auto selector, AlgorithmSelector::Create("", reproducible));
    for (int number = 0; number <= static_cast<int>(OperationKind::kRecv); ++number) {
      const auto kind = static_cast<OperationKind>(number);
      for (int num_ranks : {1, 2, 3, 4, 9, 64}) {
        for (int64_t bytes = 0; bytes < int64_t{1} << 34; bytes = 4 * bytes + 4) {
          const Algorithm& chosen = selector.Select(kind, num_ranks, bytes, false);
          EXPECT_TRUE(chosen.supports(kind));
          EXPECT_TRUE(chosen.keeps_rank_order || !reproducible || !Reduces(kind));
          if (kind == OperationKind::kBarrier) break;
        }
      }
    }
  }
}

TEST(SelectionTest, ChoosesBySize) {
  XL_ASSERT_OK_AND_ASSIGN(const auto selector, AlgorithmSelector::Create("", false));
  EXPECT_EQ(&selector.Select(OperationKind::kAllReduce, 2, 64, false), &kExchange);
  EXPECT_EQ(&selector.Select(OperationKind::kAllReduce, 6, 64 << 20, false), &kRing);
  EXPECT_EQ(&selector.Select(OperationKind::kAllReduce, 6, 64 << 20, true), &kDirect);
  EXPECT_EQ(&selector.Select(OperationKind::kReduceScatter, 6, 4096, false), &kHalvingDoubling);
}

TEST(SelectionTest, ForcesAnAlgorithmWhereItApplies) {
  XL_ASSERT_OK_AND_ASSIGN(const auto selector, AlgorithmSelector::Create("ring", false));
  EXPECT_EQ(&selector.Select(OperationKind::kAllReduce, 2, 64, false), &kRing);
  EXPECT_EQ(&selector.Select(OperationKind::kAllToAll, 2, 64, false), &kPairwise);
}

TEST(SelectionTest, RefusalsListTheAlternatives) {
  EXPECT_TRUE(FailsWith(AlgorithmSelector::Create("rnig", false).status(),
                        {"rnig", "halving-doubling, pairwise, ring"}));
  EXPECT_TRUE(FailsWith(AlgorithmSelector::Create("ring", true).status(),
                        {"reproducible", "direct, exchange, pairwise, star"}));
}

}  // namespace
}  // namespace xla_like::schedules
