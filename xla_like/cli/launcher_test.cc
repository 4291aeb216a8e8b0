#include "xla_like/cli/launcher.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "absl/time/clock.h"
#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

using Outcome = absl::StatusOr<std::string>;

class LauncherTest : public testing::TestWithParam<const char*> {
 protected:
  ~LauncherTest() override { EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left"; }

  // Rank 2 does `fault` while the others wait for it at a barrier.
  absl::Status LaunchWithFault(const std::function<absl::Status(Communicator&)>& fault) {
    return Launch(options_, 4,
                  [&](const LaunchedRank& context) -> Outcome {
                    XL_ASSIGN_OR_RETURN(const auto all, context.ConnectAll());
                    XL_RETURN_IF_ERROR(context.rank == 2 ? fault(*all) : all->Barrier().Await());
                    return "";
                  })
        .status();
  }

  bool one_process() const { return options_.backend == "threads"; }

  LaunchOptions options_ = {.backend = GetParam(), .timeout = absl::Seconds(30)};
};

TEST_P(LauncherTest, ReturnsEachRanksResultInOrder) {
  constexpr int kLargerThanAPipe = 200'000;
  const auto function = [](const LaunchedRank& context) -> Outcome {
    XL_ASSIGN_OR_RETURN(const auto all, context.ConnectAll());
    int sum = context.rank;
    const BufferView view(&sum, sizeof(sum));
    XL_RETURN_IF_ERROR(all->AllReduce(view, view, ElementType::kS32, {}).Await());
    return std::string(kLargerThanAPipe, 'a' + sum + context.rank) + std::to_string(getpid());
  };
  XL_ASSERT_OK_AND_ASSIGN(const std::vector<std::string> results, Launch(options_, 3, function));
  ASSERT_EQ(results.size(), 3);
  std::set<std::string> processes;
  for (int rank = 0; rank < 3; ++rank) {
    EXPECT_EQ(results[rank].find_first_not_of('d' + rank), kLargerThanAPipe);
    processes.insert(results[rank].substr(kLargerThanAPipe));
  }
  EXPECT_EQ(processes.size(), one_process() ? 1 : 3);
}

TEST_P(LauncherTest, GivesTheRootCauseAlone) {
  const absl::Status status =
      LaunchWithFault([](Communicator&) { return InvalidArgument("bad luck"); });
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  // The flight report follows.
  EXPECT_EQ(status.message().substr(0, status.message().find('\n')), "rank 2: bad luck");
}

TEST_P(LauncherTest, NamesAKilledRank) {
  const absl::Status status = LaunchWithFault([](Communicator&) {
    raise(SIGKILL);
    return absl::OkStatus();
  });
  EXPECT_TRUE(
      FailsWith(status, {one_process() ? "ranks 0-3" : "rank 2", " was killed by signal 9"}));
}

TEST_P(LauncherTest, DoesNotWaitForRanksThatAreStillConnecting) {
  const auto function = [](const LaunchedRank& context) -> Outcome {
    if (context.rank == 1) return absl::NotFoundError("no input");
    return context.ConnectAll().status();
  };
  options_.timeout = absl::InfiniteDuration();
  EXPECT_EQ(Launch(options_, 2, function).status(), absl::NotFoundError("rank 1: no input"));
}

TEST_P(LauncherTest, ATimeoutNamesTheRanksThatSaidNothing) {
  const auto function = [](const LaunchedRank& context) -> Outcome {
    if (context.rank == 0) return absl::DeadlineExceededError("late");
    absl::SleepFor(absl::Hours(1));
    return "";
  };
  EXPECT_EQ(Launch(options_, 2, function).status().message(),
            "rank 0: late; no answer came from rank 1");
}

TEST_P(LauncherTest, EndsRanksAtTheTimeLimit) {
  options_.time_limit = absl::Milliseconds(100);
  const auto function = [](const LaunchedRank&) -> Outcome {
    absl::SleepFor(absl::Hours(1));
    return "";
  };
  EXPECT_TRUE(
      FailsWith(Launch(options_, 2, function).status(), {"still running after 100ms: ranks 0-1"}));
}

INSTANTIATE_TEST_SUITE_P(, LauncherTest, testing::Values("threads", "shm", "gloo"));

TEST(LaunchOptionsTest, TasksDivideTheRanks) {
  const auto share = [](int task) {
    return LaunchOptions{.task_id = task, .num_nodes = 3}.LocalRanks(7).ToString();
  };
  EXPECT_EQ(share(0) + ", " + share(1) + ", " + share(2), "ranks 0-1, ranks 2-3, ranks 4-6");
}

}  // namespace
}  // namespace xla_like
