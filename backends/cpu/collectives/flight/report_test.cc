#include "xla_like/backends/cpu/collectives/flight/report.h"

#include "xla_like/core/test_support.h"

namespace xla_like::flight {
namespace {

TEST(Report, RangesAreShort) {
  EXPECT_EQ(RanksText({5}), "rank 5");
  EXPECT_EQ(RanksText({7, 0, 2, 1, 9, 10}), "ranks 0-2,7,9,10");
  EXPECT_EQ(RangesText({5, 4, 3, 0, 1, 2}), "5-3,0-2");
  EXPECT_EQ(RangesText({2147483647, -2147483647 - 1, -2147483647}),
            "2147483647,-2147483648,-2147483647");
  std::vector<int> even;
  for (int rank = 0; rank < 100; rank += 2) even.push_back(rank);
  EXPECT_EQ(RangesText(even), "0,2,4,6,8,10,12,14,16,18,20,22 and 38 more");
}

TEST(Report, MergesTheLatestLogsAndGroupsThoseAlike) {
  const Entry done = {.operation = "a\x1b"};
  const Entry pending = {
      .state = Entry::State::kPending, .waited_ms = 2500, .operation = "b", .waits_for = "rank 2"};
  const Log logs[] = {
      {.device = 1, .serial = 1, .entries = {done}},
      {.device = 1, .serial = 2, .entries = {done, pending}},
      {.device = 0, .serial = 1, .entries = {done, pending}},
      {.device = 2, .serial = 1, .entries = {done}},
      {.device = 2, .serial = 1, .presence = Liveness::kDead, .entries = {done}},
  };
  EXPECT_EQ(Report(logs), R"(flight report, oldest operation first:
  ranks 0,1: waiting (2s)
    done     a?
    pending  b, waits for rank 2
  rank 2: died; last heard
    done     a?)");
}

TEST(Report, ALargeJobStillShowsTheCulprit) {
  std::vector<Log> logs;
  for (int rank = 0; rank < 100; ++rank) {
    const Entry entry = {
        .state = Entry::State::kPending, .operation = "recv", .waits_for = RanksText({rank + 1})};
    logs.push_back({.device = rank, .entries = {entry}});
  }
  logs.push_back({.device = 100});
  EXPECT_NE(Report(logs).find("rank 100: in no operation"), std::string::npos);
  EXPECT_NE(Report(logs).find("ranks 15-99: not shown"), std::string::npos);
}

}  // namespace
}  // namespace xla_like::flight
