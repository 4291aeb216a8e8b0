// What the threads and shm backends promise beyond the conformance suite.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>

#include "absl/time/clock.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/testing/conformance/rank_check.h"
#include "xla_like/testing/conformance/trial.h"

namespace xla_like::test {
namespace {

TEST(SharedMemory, ForcedAlgorithmsWorkAtEverySize) {
  for (const char* algorithm : {"direct", "staged"}) {
    XL_EXPECT_OK(RunJob({"shm", 3, algorithm}, [](Rank& rank) {
      for (int count : {0, 1, 17, 100'000}) {
        for (int form = 0; form < kNumForms; ++form) {
          XL_RETURN_IF_ERROR(RunTrial(rank, {Form(form), count, form + count}));
        }
      }
      return absl::OkStatus();
    }));
  }
  EXPECT_TRUE(FailsWith(CreateCollectives("shm", {.algorithm = "ring"}).status(),
                        {"ring", "direct, staged"}));
}

// A tree of three levels.
TEST(SharedMemory, SeventyThreads) {
  XL_EXPECT_OK(RunJob({"threads", 70}, [](Rank& rank) {
    XL_RETURN_IF_ERROR(RunTrial(rank, {Form::kAllReduce, 3}));
    const Memory memory = rank.index == 69 ? Memory::kPlain : Memory::kLibrary;
    return RunTrial(rank, {Form::kAllReduce, 50'000, 1, memory});
  }));
}

// Rank 1 stops inside its reducer, and so with rank 0's result still to be written.
TEST(SharedMemory, AFrozenPeerThatResumesCannotChangeAFailedResult) {
  struct Story {
    std::atomic<bool> frozen, resumed, finished;
  };
  const auto story = SharedByAllRanks<Story>();
  XL_EXPECT_OK(RunJob({"shm", 2}, [&](Rank& rank) {
    XL_ASSIGN_OR_RETURN(const Buffer buffer, rank.collectives.Allocate(1 << 20));
    XL_ASSIGN_OR_RETURN(const Communicators second,
                        rank.collectives.CreateCommunicators(rank.communicator->clique(),
                                                             std::array{RankId(rank.index)}));
    const auto write_ones = [&](const void*, const void*, void* out, int64_t count) {
      if (rank.index == 1 && !story->frozen.exchange(true)) {
        WaitUntil([&] { return story->resumed.load(); }).IgnoreError();
      }
      std::fill_n(static_cast<uint8_t*>(out), count, 1);
    };
    const Future future = rank.communicator->AllReduce(buffer.view(), buffer.view(),
                                                       ElementType::kU8, Reduction(write_ones, 1));
    if (rank.index == 1) {
      RANK_CHECK(!future.Await().ok());
      story->finished = true;
      XL_RETURN_IF_ERROR(second[0]->Recv(buffer.view(), ElementType::kU8, RankId(0)).Await());
      RANK_CHECK(buffer.As<uint8_t>().back() == 0);
      return absl::OkStatus();
    }
    XL_RETURN_IF_ERROR(WaitUntil([&] { return story->frozen.load(); }));
    rank.communicator->Abort(absl::AbortedError("gave up"));
    RANK_CHECK(FailsWith(future.Await(), {"gave up"}));
    const std::span<uint8_t> bytes = buffer.As<uint8_t>();
    const std::vector<uint8_t> at_failure(bytes.begin(), bytes.end());
    story->resumed = true;
    XL_RETURN_IF_ERROR(WaitUntil([&] { return story->finished.load(); }));
    RANK_CHECK(bytes.back() == 0 && std::ranges::equal(bytes, at_failure));
    // Peers can no longer reach the buffer, but it still works as plain memory.
    XL_RETURN_IF_ERROR(second[0]->Send(buffer.view(), ElementType::kU8, RankId(1)).Await());
    return absl::OkStatus();
  }));
}

TEST(SharedMemory, ARankKilledInItsPeersMemoryIsNamed) {
  for (int num_ranks : {2, 10}) {
    const std::vector<absl::Status> results = RunRanks({"shm", num_ranks}, [](Rank& rank) {
      XL_ASSIGN_OR_RETURN(const Buffer buffer, rank.collectives.Allocate(1 << 20));
      const auto die = [&](const void*, const void*, void*, int64_t) {
        if (rank.index == 1) kill(getpid(), SIGKILL);
      };
      return rank.communicator
          ->AllReduce(buffer.view(), buffer.view(), ElementType::kU8, Reduction(die, 1))
          .Await();
    });
    EXPECT_TRUE(FailsWith(results[0], {"rank 1", "is gone"}));
  }
}

TEST(SharedMemory, AMismatchIsFoundWhileAnotherRankIsAbsent) {
  const std::vector<absl::Status> results = RunRanks({"threads", 3}, [](Rank& rank) {
    if (rank.index == 0) return WaitUntil([&] { return !rank.communicator->HealthCheck().ok(); });
    return RunTrial(rank, {Form::kAllReduce, rank.index});
  });
  EXPECT_TRUE(FailsWith(results[1], {"of 1 u32", "of 2 u32"}));
}

TEST(SharedMemory, StepNumbersWrap) {
  for (int num_ranks : {2, 9}) {
    XL_EXPECT_OK(RunJob({"threads", num_ranks}, [](Rank& rank) {
      for (int32_t round = 0; round < 66'000; ++round) {
        const int root = round / 3 % rank.size;
        int32_t value = rank.index == root ? round : -1;
        const BufferView view(&value, sizeof(value));
        XL_RETURN_IF_ERROR(
            rank.communicator->Broadcast(view, view, ElementType::kS32, RankId(root)).Await());
        RANK_CHECK(value == round);
      }
      return absl::OkStatus();
    }));
  }
}

TEST(SharedMemory, AWaitingRankSleeps) {
  XL_EXPECT_OK(RunJob({"shm", 2}, [](Rank& rank) {
    const auto processor_time = [] {
      rusage usage = {};
      getrusage(RUSAGE_SELF, &usage);
      return absl::DurationFromTimeval(usage.ru_utime) + absl::DurationFromTimeval(usage.ru_stime);
    };
    const absl::Duration before = processor_time();
    if (rank.index == 1) absl::SleepFor(absl::Seconds(1));
    XL_RETURN_IF_ERROR(rank.communicator->Barrier().Await());
    RANK_CHECK(processor_time() - before < absl::Milliseconds(25));
    return absl::OkStatus();
  }));
}

// Each caller has a backend of its own, as a process would, and asks for one rank of three.
std::vector<absl::Status> Connect(const std::vector<int>& ranks,
                                  const std::string& odd_algorithm = "") {
  const std::shared_ptr<KeyValueStore> store = MakeInProcessStore();
  std::vector<std::future<absl::Status>> callers;
  callers.reserve(ranks.size());
  for (int rank : ranks) {
    callers.push_back(std::async(std::launch::async, [&, rank]() -> absl::Status {
      XL_ASSIGN_OR_RETURN(
          const auto collectives,
          CreateCollectives("shm", {store, absl::Seconds(1), rank == 1 ? odd_algorithm : ""}));
      return collectives->CreateCommunicators(CliqueKey::FirstDevices(3), std::array{RankId(rank)})
          .status();
    }));
  }
  std::vector<absl::Status> results(ranks.size());
  std::ranges::transform(callers, results.begin(), &std::future<absl::Status>::get);
  return results;
}

TEST(SharedMemory, ConnectingNamesWhatIsWrong) {
  for (const absl::Status& result : Connect({0, 1})) EXPECT_TRUE(FailsWith(result, {"rank 2"}));
  for (const absl::Status& result : Connect({1, 2})) EXPECT_TRUE(FailsWith(result, {"rank 0"}));
  for (const absl::Status& result : Connect({0, 1}, "staged")) {
    EXPECT_TRUE(FailsWith(result, {"different algorithms"}));
  }
}

}  // namespace
}  // namespace xla_like::test
