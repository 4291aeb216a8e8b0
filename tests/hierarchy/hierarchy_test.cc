// What the auto backend promises beyond the conformance suite.

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>

#include "absl/time/clock.h"
#include "xla_like/core/schedules/selection.h"
#include "xla_like/testing/conformance/rank_check.h"
#include "xla_like/testing/conformance/trial.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like::test {
namespace {

Job JobOn(const Hosts& hosts, const std::vector<int>& host_of_rank, std::string algorithm = "") {
  return {.backend = "auto",
          .num_ranks = static_cast<int>(host_of_rank.size()),
          .algorithm = std::move(algorithm),
          .prepare_process = [&hosts, host_of_rank](int rank, CollectivesOptions& options) {
            return hosts.Place(host_of_rank[rank], options);
          }};
}

// `locations` is by rank.
Job Located(Job job, const std::vector<std::vector<std::string>>& locations) {
  job.prepare_process = [place = job.prepare_process, locations](int rank,
                                                                 CollectivesOptions& options) {
    options.location = locations[rank];
    return place(rank, options);
  };
  return job;
}

template <int64_t kLargeCount>
absl::Status RunEveryForm(Rank& rank) {
  for (int form = 0; form < kNumForms; ++form) {
    for (int64_t count :
         {int64_t{0}, int64_t{5}, kLargeCount / (HasBlockPerRank(Form(form)) ? 7 : 1)}) {
      const int seed = form + static_cast<int>(count);
      XL_RETURN_IF_ERROR(RunTrial(
          rank,
          {Form(form), count, seed, Memory((rank.index + seed) % kNumMemories), seed % 2 == 0}));
    }
  }
  return rank.communicator->Barrier().Await();
}

// What the hosts `senders` put on their cables while `job` runs `trial`.
absl::StatusOr<int64_t> BytesSentBy(const Hosts& hosts, std::span<const int> senders,
                                    const Job& job, const TrialSpec& trial) {
  const auto total = SharedByAllRanks<int64_t>();
  XL_RETURN_IF_ERROR(RunJob(job, [&](Rank& rank) {
    for (int sign : {-1, 1}) {
      if (sign > 0) XL_RETURN_IF_ERROR(RunTrial(rank, trial));
      XL_RETURN_IF_ERROR(rank.communicator->Barrier().Await());
      for (size_t i = 0; rank.index == 0 && i < senders.size(); ++i) {
        XL_ASSIGN_OR_RETURN(const int64_t bytes, hosts.BytesSent(senders[i]));
        *total += sign * bytes;
      }
      XL_RETURN_IF_ERROR(rank.communicator->Barrier().Await());
    }
    return absl::OkStatus();
  }));
  return *total;
}

TEST(HierarchyTest, SendsAtMost70PercentOfAFlatRingsBytesBetweenHosts) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 2});
  for (Form form : {Form::kAllReduce, Form::kReduceScatter, Form::kAllGather}) {
    const TrialSpec trial = {form, 1 << 19};
    const auto sent = [&](const std::vector<int>& host_of_rank, const char* algorithm) {
      return BytesSentBy(*hosts, std::array{0, 1}, JobOn(*hosts, host_of_rank, algorithm), trial);
    };
    XL_ASSERT_OK_AND_ASSIGN(const int64_t ring, sent({0, 0, 1, 1}, "ring"));
    XL_ASSERT_OK_AND_ASSIGN(const int64_t nested, sent({0, 1, 0, 1}, ""));
    RecordProperty(absl::StrCat("part_of_ring_", static_cast<int>(form)),
                   absl::StrCat(1.0 * nested / ring));
    EXPECT_LE(nested, 0.7 * ring);
    EXPECT_GE(nested, 4 * trial.count);
  }
}

TEST(HierarchyTest, DataLeavesARackThroughOneHost) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 4});
  const TrialSpec trial = {Form::kBroadcast, 1 << 19};
  const Job job = JobOn(*hosts, {0, 1, 2, 3});
  const std::array far_rack = {1, 3};
  // The root is rank 0. One host of the far rack gets the data, and passes it to the other.
  XL_ASSERT_OK_AND_ASSIGN(
      const int64_t sent,
      BytesSentBy(*hosts, far_rack, Located(job, {{"a"}, {"b"}, {"a"}, {"b"}}), trial));
  EXPECT_NEAR(sent, 4 * trial.count, 0.4 * trial.count);
}

TEST(HierarchyTest, NestsToAnyDepth) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 5});
  const std::vector<std::string> a = {"east", "1"}, b = {"east", "rack 2"}, c = {"west"};
  XL_EXPECT_OK(RunJob(Located(JobOn(*hosts, {3, 0, 1, 0, 2, 4, 3}), {c, a, a, a, b, {}, c}),
                      RunEveryForm<400'001>));
  XL_EXPECT_OK(RunJob(Located(JobOn(*hosts, {0, 1, 2, 3, 3, 2, 1, 0}), {a, b, a, b, b, a, b, a}),
                      RunEveryForm<400'001>));
}

TEST(HierarchyTest, EveryAlgorithmCanBeForced) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 3});
  std::vector<std::string> names = schedules::AlgorithmNames(OperationKind::kAllReduce);
  names.insert(names.end(), {"bruck", "staged", "shards:ring", "leaders:halving-doubling"});
  for (const std::string& name : names) {
    XL_EXPECT_OK(RunJob(JobOn(*hosts, {0, 1, 2, 2, 0, 1}, name), RunEveryForm<70'001>)) << name;
  }
  XL_EXPECT_OK(RunJob(JobOn(*hosts, {0, 0, 0, 0}, "torus"), RunEveryForm<400'001>));
}

constexpr int kSummed = 50'000;
using Sums = std::array<float, kSummed>;

// An all-reduce among four ranks, which the job's processes divide among them.
absl::StatusOr<Sums> SumOfFourRanks(const Job& job) {
  const auto result = SharedByAllRanks<Sums>();
  XL_RETURN_IF_ERROR(RunJob(job, [&](Rank& process) {
    std::vector<RankId> ranks;
    for (int rank = process.index; rank < 4; rank += process.size) ranks.emplace_back(rank);
    XL_ASSIGN_OR_RETURN(const Communicators own,
                        process.collectives.CreateCommunicators(CliqueKey::FirstDevices(4), ranks));
    std::vector<std::vector<float>> data(own.size(), std::vector<float>(kSummed));
    std::vector<Future> futures;
    for (size_t i = 0; i < own.size(); ++i) {
      std::minstd_rand random(ranks[i].value() + 1);
      for (float& value : data[i]) value = static_cast<float>(random()) / (1 << random() % 24);
      const BufferView view = BufferView::Of(data[i]);
      futures.push_back(own[i]->AllReduce(view, view, ElementType::kF32, ReductionKind::kSum));
    }
    XL_RETURN_IF_ERROR(AwaitAll(futures));
    if (process.index == 0) std::ranges::copy(data[0], result->begin());
    return absl::OkStatus();
  }));
  return *result;
}

TEST(HierarchyTest, ReproducibleGivesTheSameBitsForAnyPlacement) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 4});
  XL_ASSERT_OK_AND_ASSIGN(const Sums in_one_process, SumOfFourRanks(JobOn(*hosts, {0})));
  for (const std::vector<int>& host_of_process :
       {std::vector{0, 0}, {0, 1}, {0, 0, 0, 0}, {0, 1, 1, 0}, {0, 0, 1, 2}, {0, 1, 2, 3}}) {
    Job job = JobOn(*hosts, host_of_process);
    job.reproducible = true;
    XL_ASSERT_OK_AND_ASSIGN(const Sums sums, SumOfFourRanks(job));
    EXPECT_TRUE(sums == in_one_process) << testing::PrintToString(host_of_process);
  }
  XL_ASSERT_OK_AND_ASSIGN(const Sums nested, SumOfFourRanks(JobOn(*hosts, {0, 1})));
  EXPECT_FALSE(nested == in_one_process) << "the data does not tell orders apart";
}

TEST(HierarchyTest, TheSpeedOfTheLinksDoesNotChangeTheBits) {
  XL_CREATE_HOSTS_OR_SKIP(const auto fast, {.count = 4});
  XL_CREATE_HOSTS_OR_SKIP(const auto slow, {.count = 4, .delay = absl::Milliseconds(1)});
  for (const char* backend : {"auto", "tcp"}) {
    const auto sum_on = [&](const Hosts& hosts) {
      Job job = JobOn(hosts, {0, 1, 2, 0});
      job.backend = backend;
      return SumOfFourRanks(job);
    };
    XL_ASSERT_OK_AND_ASSIGN(const Sums first, sum_on(*fast));
    XL_ASSERT_OK_AND_ASSIGN(const Sums second, sum_on(*slow));
    EXPECT_TRUE(first == second) << backend;
  }
}

// The local addresses of the host's TCP sockets, in the kernel's hexadecimal.
std::vector<std::string> TcpAddresses() {
  std::ifstream table("/proc/thread-self/net/tcp");
  std::vector<std::string> addresses;
  for (std::string number, address, rest; std::getline(table, rest) >> number >> address;) {
    addresses.push_back(address.substr(0, address.find(':')));
  }
  return addresses;
}

TEST(HierarchyTest, OneHostOpensNoPortBeyondLoopback) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 1});
  XL_EXPECT_OK(RunJob(JobOn(*hosts, {0, 0, 0}), [](Rank& rank) {
    RANK_CHECK(TcpAddresses().empty() && rank.communicator->peer_memory() != nullptr);
    return rank.communicator->Barrier().Await();
  }));
  XL_EXPECT_OK(RunJob(JobOn(*hosts, {0, 0, 0}, "ring"), [](Rank& rank) {
    const std::vector<std::string> addresses = TcpAddresses();
    RANK_CHECK(!addresses.empty() && std::ranges::count(addresses, "0100007F") == addresses.size());
    return rank.communicator->Barrier().Await();
  }));
}

absl::Status DoNothing(Rank&) { return absl::OkStatus(); }

TEST(HierarchyTest, ConnectingRefusesWhatCannotWork) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 2});
  const auto expect_refusal = [&](auto change, absl::string_view reason) {
    Job job = JobOn(*hosts, {0, 0, 1});
    job.prepare_process = [place = job.prepare_process, change](int rank,
                                                                CollectivesOptions& options) {
      absl::Status placed = place(rank, options);
      if (rank == 2) change(options);
      return placed;
    };
    for (const absl::Status& result : RunRanks(job, DoNothing)) {
      EXPECT_TRUE(FailsWith(result, {reason}));
    }
  };
  expect_refusal([](CollectivesOptions& options) { options.address.clear(); },
                 "rank 2 would listen on loopback");
  expect_refusal([](CollectivesOptions& options) { options.token.clear(); }, "token");
  expect_refusal([](CollectivesOptions& options) { options.reproducible = true; },
                 "settings differ");
}

// The two that remain have never needed a connection to one another.
TEST(HierarchyTest, ADeathOnTheSameHostIsNoticedAfterAllOtherRanksHaveLeft) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 2});
  const std::vector<absl::Status> results = RunRanks(JobOn(*hosts, {0, 1, 1}), [](Rank& rank) {
    if (rank.index == 0) return absl::OkStatus();
    if (rank.index == 2) {
      absl::SleepFor(absl::Milliseconds(300));
      kill(getpid(), SIGKILL);
    }
    int32_t value = 0;
    return rank.communicator->Recv({&value, sizeof(value)}, ElementType::kS32, RankId(2)).Await();
  });
  EXPECT_TRUE(absl::IsUnavailable(results[1]) || absl::IsAborted(results[1])) << results[1];
  EXPECT_TRUE(FailsWith(results[1], {"rank 2"}));
}

}  // namespace

}  // namespace xla_like::test
