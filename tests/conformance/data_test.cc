// Every operation delivers the right elements, whatever the sizes, memory and timing.

#include <atomic>
#include <deque>
#include <future>
#include <random>

#include "absl/time/clock.h"
#include "xla_like/tests/conformance/backend_under_test.h"
#include "xla_like/tests/conformance/trial.h"

namespace xla_like::conformance {
namespace {

// Calls `test` with each form, and a seed that is new each time.
absl::Status ForEachForm(int& seed, const std::function<absl::Status(Form)>& test) {
  for (int form = 0; form < kNumForms; ++form, ++seed) XL_RETURN_IF_ERROR(test(Form(form)));
  return absl::OkStatus();
}

class EveryRankCount : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Conformance, EveryRankCount, testing::Range(1, 10));

TEST_P(EveryRankCount, SmallCounts) {
  XL_EXPECT_OK(RunJob(JobOf(GetParam()), [](Rank& rank) {
    int seed = 0;
    for (int count : {0, 1, rank.size - 1, rank.size + 1}) {
      for (bool in_place : {false, true}) {
        XL_RETURN_IF_ERROR(ForEachForm(++seed, [&](Form form) {
          return RunTrial(rank, {form, count, seed, Memory(seed % 3), in_place});
        }));
      }
    }
    return rank.communicator->Barrier().Await();
  }));
}

TEST_P(EveryRankCount, FourMebibytesARank) {
  XL_EXPECT_OK(RunJob(JobOf(GetParam()), [](Rank& rank) {
    int seed = 0;
    for (bool in_place : {false, true}) {
      XL_RETURN_IF_ERROR(ForEachForm(++seed, [&](Form form) {
        const int64_t count = (1 << 20) / (HasBlockPerRank(form) ? rank.size : 1);
        const Memory memory = (rank.size + in_place) % 3 == 0 ? Memory::kPlain : Memory::kLibrary;
        return RunTrial(rank, {form, count, seed, memory, in_place});
      }));
    }
    return absl::OkStatus();
  }));
}

// Ranks agree on the form and the count. In half the trials each has its own kind of memory.
TrialSpec RandomTrial(std::mt19937& random, const Rank& rank, int seed, int max_bits) {
  const auto form = Form(random() % kNumForms);
  const int64_t scale = int64_t{1} << random() % max_bits;
  const int64_t count = (scale + random() % scale) / (HasBlockPerRank(form) ? rank.size : 1);
  const int variation = random() % 2 * rank.index;
  return {form, count, seed, Memory((random() + variation) % kNumMemories),
          (random() + variation) % 3 == 0};
}

absl::Status RunBackToBack(Rank& rank, int trials, int max_bits) {
  std::mt19937 random(rank.size);
  std::deque<Trial> in_flight;
  for (int seed = 0; seed < trials; ++seed) {
    in_flight.emplace_back(rank, RandomTrial(random, rank, seed, max_bits));
    // Ranks differ in how far they run ahead.
    while (in_flight.size() > (seed + 1 == trials ? 0 : (seed / 8 + rank.index) % 5)) {
      XL_RETURN_IF_ERROR(in_flight.front().Finish());
      in_flight.pop_front();
    }
  }
  return absl::OkStatus();
}

TEST_P(EveryRankCount, RandomOperationsBackToBack) {
  XL_EXPECT_OK(RunJob(JobOf(GetParam()), [](Rank& rank) { return RunBackToBack(rank, 200, 18); }));
}

TEST_P(EveryRankCount, EachRankLateInTurn) {
  XL_EXPECT_OK(RunJob(JobOf(GetParam()), [](Rank& rank) {
    int seed = 0;
    for (int late = 0; late < rank.size; ++late) {
      XL_RETURN_IF_ERROR(ForEachForm(++seed, [&](Form form) {
        // Long enough for the others to go to sleep.
        if (rank.index == late) absl::SleepFor(absl::Milliseconds(3));
        return RunTrial(rank, {form, seed % 2 == 0 ? 5 : 10'000, seed});
      }));
    }
    return absl::OkStatus();
  }));
}

TEST_P(EveryRankCount, FuturesOnlyPolled) {
  XL_EXPECT_OK(RunJob(JobOf(GetParam()), [](Rank& rank) {
    int seed = 0;
    for (int count : {3, 20'000}) {
      XL_RETURN_IF_ERROR(ForEachForm(++seed, [&](Form form) {
        Trial trial(rank, {form, count, seed, Memory(seed % 2)});
        for (const Future& future : trial.futures()) {
          XL_RETURN_IF_ERROR(WaitUntil([&] { return future.IsReady(); }));
        }
        return trial.Finish();
      }));
    }
    return absl::OkStatus();
  }));
}

TEST(Conformance, SixtyFourRanks) {
  XL_EXPECT_OK(RunJob(JobOf(64), [](Rank& rank) { return RunBackToBack(rank, 24, 17); }));
}

TEST(Conformance, WorkFinishesWithNobodyWaitingOrPolling) {
  XL_EXPECT_OK(RunJob(JobOf(3), [](Rank& rank) {
    int seed = 0;
    return ForEachForm(seed, [&](Form form) {
      Trial trial(rank, {form, 100'000, seed, Memory(seed % 2)});
      for (const Future& future : trial.futures()) {
        XL_RETURN_IF_ERROR(WaitUntil([&] { return future.resolved(); }));
      }
      return trial.Finish();
    });
  }));
}

TEST(Conformance, CallbacksRunOnceAndMayIssue) {
  XL_EXPECT_OK(RunJob(JobOf(3), [](Rank& rank) {
    constexpr int kRounds = 50;
    const auto rounds = std::make_shared<std::atomic<int>>(0);
    std::function<void(const absl::Status&)> next = [&rank, &next,
                                                     rounds](const absl::Status& status) {
      if (status.ok() && ++*rounds <= kRounds) {
        const auto copy = next;
        rank.communicator->Barrier().OnReady(copy);
      }
    };
    next(absl::OkStatus());
    XL_RETURN_IF_ERROR(WaitUntil([&] { return *rounds > kRounds; }));
    XL_RETURN_IF_ERROR(rank.communicator->Barrier().Await());
    RANK_CHECK(*rounds == kRounds + 1);
    return absl::OkStatus();
  }));
}

TEST(Conformance, ACallbackMayDestroyItsCommunicator) {
  for (bool polled : {false, true}) {
    const auto registered = SharedByAllRanks<std::atomic<bool>>();
    XL_EXPECT_OK(RunJob(JobOf(2), [&](Rank& rank) {
      if (rank.index == 1) {
        XL_RETURN_IF_ERROR(WaitUntil([&] { return registered->load(); }));
        return rank.communicator->Barrier().Await();
      }
      const auto destroyed = std::make_shared<std::atomic<bool>>(false);
      const Future future = rank.communicator->Barrier();
      future.OnReady([&rank, destroyed](const absl::Status&) {
        rank.communicator.reset();
        *destroyed = true;
      });
      *registered = true;
      XL_RETURN_IF_ERROR(WaitUntil([&] { return (!polled || future.IsReady()) && *destroyed; }));
      return future.Await();
    }));
  }
}

TEST(Conformance, TwoThreadsShareACommunicator) {
  XL_EXPECT_OK(RunJob(JobOf(3), [](Rank& rank) {
    const auto repeat = [&](Form form) {
      for (int seed = 0; seed < 60; ++seed)
        XL_RETURN_IF_ERROR(RunTrial(rank, {form, 1 << seed % 17, seed}));
      return absl::OkStatus();
    };
    std::future<absl::Status> messages = std::async(std::launch::async, repeat, Form::kSendRecv);
    XL_RETURN_IF_ERROR(repeat(Form::kAllReduce));
    return messages.get();
  }));
}

TEST(Conformance, IssuingDoesNotWaitAndABarrierDoes) {
  const auto issued = SharedByAllRanks<std::atomic<int>>();
  XL_EXPECT_OK(RunJob(JobOf(3), [&](Rank& rank) {
    if (rank.index == 2) XL_RETURN_IF_ERROR(WaitUntil([&] { return *issued == 2; }));
    Trial large(rank, {Form::kAllReduce, 1 << 18});
    const Future barrier = rank.communicator->Barrier();
    if (rank.index != 2) RANK_CHECK(!barrier.IsReady());
    ++*issued;
    XL_RETURN_IF_ERROR(barrier.Await());
    return large.Finish();
  }));
}

TEST(Conformance, APendingReceiveHoldsUpNothingElse) {
  XL_EXPECT_OK(RunJob(JobOf(3), [](Rank& rank) {
    Communicator& communicator = *rank.communicator;
    std::vector<int32_t> values(40, rank.index == 1 ? 0 : -1);
    std::vector<Future> futures;
    for (int i = 0; rank.index == 0 && i < values.size(); ++i) {
      futures.push_back(communicator.Recv({&values[i], 4}, ElementType::kS32, RankId(1)));
    }
    XL_RETURN_IF_ERROR(RunTrial(rank, {Form::kAllReduce, 100}));
    // Rank 0 hears from rank 2 here, while it still waits for rank 1.
    XL_RETURN_IF_ERROR(RunTrial(rank, {Form::kSendRecv, 100, 1}));
    for (int i = 0; rank.index == 1 && i < values.size(); ++i) {
      futures.push_back(communicator.Send({&(values[i] = i), 4}, ElementType::kS32, RankId(0)));
    }
    XL_RETURN_IF_ERROR(AwaitAll(futures));
    for (int i = 0; rank.index == 0 && i < values.size(); ++i) RANK_CHECK(values[i] == i);
    return absl::OkStatus();
  }));
}

TEST(Conformance, ARankThatHasFinishedMayLeaveBeforeTheOthersHave) {
  for (Form form : {Form::kBroadcast, Form::kReduce}) {
    for (int num_ranks : {3, 10}) {
      XL_EXPECT_OK(RunJob(JobOf(num_ranks), [&](Rank& rank) {
        if (rank.index == 2) absl::SleepFor(absl::Milliseconds(100));
        return RunTrial(rank, {form, 5});
      }));
    }
  }
}

TEST(Conformance, SplitOrdersByKeyAndTheCliquesAreIndependent) {
  XL_EXPECT_OK(RunJob(JobOf(6), [](Rank& rank) {
    const int color = rank.index == 5 ? -1 : rank.index % 2;
    const Collectives::SplitRequest request = {rank.communicator.get(), color, -rank.index};
    XL_ASSIGN_OR_RETURN(Communicators children, rank.collectives.SplitCommunicators({&request, 1}));
    // The parent's barrier cannot finish before the children have worked.
    const Future early = rank.index > 1 ? rank.communicator->Barrier() : Future();
    RANK_CHECK((children[0] == nullptr) == (color < 0));
    if (color >= 0) {
      RANK_CHECK(children[0]->clique().ToString() == (color == 0 ? "{4,2,0}" : "{3,1}"));
      const int index = children[0]->rank().value();
      const int size = children[0]->num_ranks();
      Rank child = {rank.collectives, std::move(children[0]), index, size};
      XL_RETURN_IF_ERROR(RunBackToBack(child, 20, 17));
    }
    return rank.index > 1 ? early.Await() : rank.communicator->Barrier().Await();
  }));
}

}  // namespace
}  // namespace xla_like::conformance
