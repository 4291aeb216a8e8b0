// What a rank does once its own connect, split or shrink has returned fails nobody else's.

#include "xla_like/core/test_support.h"
#include "xla_like/tests/faults/placements.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like::test {
namespace {

constexpr int kRanks = 5, kRounds = 4;

void AbortAll(const Communicators& communicators) {
  for (const auto& communicator : communicators) {
    if (communicator != nullptr) communicator->Abort(absl::AbortedError("a quick rank is done"));
  }
}

absl::Status SetUpAndAbort(Rank& rank, int round) {
  const auto connect = [&] {
    return rank.collectives.CreateCommunicators(CliqueKey::FirstDevices(kRanks),
                                                std::array{RankId(rank.index)});
  };
  XL_ASSIGN_OR_RETURN(Communicators all, connect());
  AbortAll(all);
  XL_ASSIGN_OR_RETURN(all, connect());
  // Those that join no clique are the quickest.
  const Collectives::SplitRequest request = {all[0].get(), (rank.index + round) % 3 - 1, 0};
  XL_ASSIGN_OR_RETURN(const Communicators part, rank.collectives.SplitCommunicators({&request, 1}));
  AbortAll(all);
  AbortAll(part);
  XL_ASSIGN_OR_RETURN(all, rank.collectives.ShrinkCommunicators(std::array{all[0].get()}));
  AbortAll(all);
  EXPECT_EQ(all[0]->num_ranks(), kRanks);
  return absl::OkStatus();
}

void Try(const Placement& placement) {
  OnRanks(placement.JobOf(kRanks), [](Rank& rank) {
    for (int round = 0; round < kRounds; ++round) XL_ASSERT_OK(SetUpAndAbort(rank, round));
  });
}

TEST(QuickRankTest, OnOneHost) {
  for (const char* backend : {"threads", "shm", "tcp", "gloo"}) {
    SCOPED_TRACE(backend);
    Try({backend});
  }
}

TEST(QuickRankTest, OnTwoHosts) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 2});
  Try({"auto", hosts.get()});
}

}  // namespace
}  // namespace xla_like::test
