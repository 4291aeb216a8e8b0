#include "xla_like/core/os/core_shares.h"

#include <gtest/gtest.h>

#include <thread>

namespace xla_like {
namespace {

TEST(CoreSharesTest, SharesAreEvenAndCoverEveryCpuOnce) {
  const std::vector<int> cpus = {0, 8, 2, 10, 5, 13, 7};
  for (int num_ranks = 1; num_ranks <= 7; ++num_ranks) {
    std::vector<int> joined;
    for (int rank = 0; rank < num_ranks; ++rank) {
      const std::span<const int> share = ShareOfRank(cpus, rank, num_ranks);
      EXPECT_GE(share.size(), 7 / num_ranks);
      EXPECT_LE(share.size(), 7 / num_ranks + 1);
      joined.insert(joined.end(), share.begin(), share.end());
    }
    EXPECT_EQ(joined, cpus);
  }
  EXPECT_TRUE(ShareOfRank(cpus, 7, 8).empty());
}

TEST(CoreSharesTest, BindsOnlyTheCallingThread) {
  const std::vector<int> all = AllowedCpus();
  ASSERT_FALSE(all.empty());
  std::jthread([&] {
    BindThisThread({&all.back(), 1});
    EXPECT_EQ(AllowedCpus(), std::vector{all.back()});
  }).join();
  EXPECT_EQ(AllowedCpus(), all);
}

}  // namespace
}  // namespace xla_like
