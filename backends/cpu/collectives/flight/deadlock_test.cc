#include "xla_like/backends/cpu/collectives/flight/deadlock.h"

#include "absl/strings/str_cat.h"
#include "xla_like/core/test_support.h"

namespace xla_like::flight {
namespace {

// Rank r is blocked, and each of `waits[r]` is an operation with the ranks that it needs.
std::vector<Log> Blocked(const std::vector<std::vector<std::vector<uint64_t>>>& waits) {
  std::vector<Log> logs;
  for (const auto& operations : waits) {
    const int rank = logs.size();
    Log log = {.id = logs.size(), .device = rank, .version = 1, .blocked = true};
    for (const std::vector<uint64_t>& needed : operations) {
      Entry entry = {.state = Entry::State::kPending,
                     .unblocks = true,
                     .operation = absl::StrCat("op", rank),
                     .waits_for = absl::StrCat("rank ", needed[0])};
      for (uint64_t id : needed) entry.needs.push_back({id, 1});
      log.entries.push_back(entry);
    }
    logs.push_back(log);
  }
  return logs;
}

Logs ById(const std::vector<Log>& all) {
  Logs logs;
  for (const Log& log : all) AddLog(log, logs);
  return logs;
}

absl::Status Find(const std::vector<Log>& all, int rank = 0) {
  return FindDeadlock(all[rank], ById(all));
}

TEST(Deadlock, EveryRankBehindACycleGetsTheSameText) {
  const std::vector<Log> logs = Blocked({{{2}}, {{2}}, {{3}}, {{1}}});
  EXPECT_TRUE(
      FailsWith(Find(logs), {"rank 1 issued op1 and waits for rank 2; rank 2 issued op2 "
                             "and waits for rank 3; rank 3 issued op3 and waits for rank 1"}));
  EXPECT_TRUE(IsDeadlock(Find(logs)));
  for (int rank = 1; rank < 4; ++rank) EXPECT_EQ(Find(logs, rank), Find(logs));
}

TEST(Deadlock, AnOperationNeedsAllItsRanksButARankOnlyOneOperation) {
  EXPECT_FALSE(Find(Blocked({{{2, 1}}, {{0}}, {}})).ok());
  XL_EXPECT_OK(Find(Blocked({{{2}, {1}}, {{0}}, {}})));
}

TEST(Deadlock, ALogFromAnotherMomentProvesNothing) {
  std::vector<Log> logs = Blocked({{{1}}, {{0}}});
  logs[1].version = 2;
  XL_EXPECT_OK(Find(logs));
}

TEST(Deadlock, AnyWaitThatCanEndGivesHopeToItsWholeProcess) {
  // Ranks 0 and 2 share a process.
  const auto find = [](uint64_t awaited_by_rank_2, int finder) {
    std::vector<Log> logs = Blocked({{{1}}, {{0}}, {{awaited_by_rank_2}}, {}});
    logs[0].stakes = logs[2].stakes = StakeOf(logs[0]) + StakeOf(logs[2]);
    return Find(logs, finder);
  };
  for (int finder : {0, 1}) {
    XL_EXPECT_OK(find(3, finder));
    EXPECT_TRUE(IsDeadlock(find(1, finder)));
  }
}

TEST(Deadlock, CollectivesInOppositeOrdersNeedNoBlockedThread) {
  std::vector<Log> logs = Blocked({{{1}}, {{0}}});
  for (Log& log : logs) {
    log.blocked = false;
    log.one_issuer = log.entries[0].collective = true;
  }
  EXPECT_TRUE(FailsWith(Find(logs), {"op0", "op1"}));
  logs[1].entries[0].collective = false;
  XL_EXPECT_OK(Find(logs));
  logs[1].entries[0].collective = true;
  logs[1].one_issuer = false;
  XL_EXPECT_OK(Find(logs));
}

TEST(Deadlock, ADelayIsTracedToItsSource) {
  const std::vector<Log> logs = Blocked({{{1}}, {{2}}, {}});
  EXPECT_EQ(DescribeDelay(logs[0].entries[0], ById(logs)), "rank 1, which waits for rank 2");
}

}  // namespace
}  // namespace xla_like::flight
