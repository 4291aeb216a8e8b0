// Runs every scenario on every backend. They mostly wait, so they run side by side. Only a few
// start at a time, as that is what keeps the cores busy.
//
// The times are printed. As the machine may be loaded, a test fails only far past a limit.
// XLA_LIKE_SCENARIO picks those whose names contain it.

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "absl/strings/str_format.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/tests/faults/scenario.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like::test {
namespace {

// With it, what should be noticed at once is still told from what is noticed by its silence.
constexpr absl::Duration kSlack = absl::Seconds(13);
constexpr int kSecondsUntilHang = 100;
constexpr int kMostStarting = 3;

absl::Status CheckText(absl::string_view text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    if (!absl::StrContains(text, part)) return InvalidArgument("'", part, "' is not in: ", text);
  }
  return absl::OkStatus();
}

// For a rank that fails to connect, and so never comes to the body.
void NoticeAtExit(Stage& stage, int rank) {
  static std::pair<Stage*, int> own;
  own = {&stage, rank};
  std::at_quick_exit([] {
    own.first->Notice(own.second);
    if (own.second != kCulprit && ++own.first->others_ended == kRanks - 1) own.first->Thaw();
  });
}

std::vector<absl::Status> Perform(const Scenario& scenario, const Placement& placement,
                                  Stage& stage) {
  const Job job = placement.JobOf(kRanks, [&](int rank, CollectivesOptions& options) {
    if (placement.backend != "threads") NoticeAtExit(stage, rank);
    options.warn = [&stage, rank](absl::string_view text) {
      text.copy(stage.last_warning[rank].data(), stage.last_warning[rank].size() - 1);
      ++stage.warnings[rank];
    };
    if (scenario.prepare) scenario.prepare(rank, options, stage);
    return absl::OkStatus();
  });
  return RunRanks(job, [&](Rank& rank) {
    absl::Status status = scenario.body(rank, stage);
    stage.Notice(rank.index);
    return status;
  });
}

absl::Status CheckWarnings(const Scenario& scenario, const Stage& stage, int rank, bool threads) {
  if (scenario.warning.empty()) return absl::OkStatus();
  // Threads share their options, and so the count.
  const int counter = threads ? 0 : rank;
  if (stage.warnings[counter] != (threads ? kRanks - 1 : 1)) {
    return InvalidArgument(stage.warnings[counter].load(), " warnings");
  }
  return CheckText(stage.last_warning[counter].data(), scenario.warning);
}

absl::Status Run(const Scenario& scenario, Placement placement, Stage& stage) {
  std::unique_ptr<Hosts> own_hosts;
  if (scenario.needs == Scenario::kHostsOfItsOwn) {
    XL_ASSIGN_OR_RETURN(own_hosts, Hosts::Create({}));
    placement.hosts = own_hosts.get();
  }
  stage.hosts = placement.hosts;
  const std::vector<absl::Status> results = Perform(scenario, placement, stage);
  absl::Duration slowest;
  for (int rank = 0; rank < kRanks; ++rank) {
    if (rank == kCulprit && !scenario.checks_culprit) continue;
    absl::Status status =
        scenario.error.empty() ? results[rank] : CheckText(results[rank].message(), scenario.error);
    status.Update(CheckWarnings(scenario, stage, rank, placement.backend == "threads"));
    XL_RETURN_IF_ERROR(WithContext(status, "on rank ", rank));
    slowest = std::max(slowest, absl::Nanoseconds(stage.noticed_at[rank] - stage.struck_at));
  }
  if (scenario.limit == absl::ZeroDuration()) return absl::OkStatus();
  absl::PrintF("%9.3f s of %2d  %s, %s\n", absl::ToDoubleSeconds(slowest),
               absl::ToInt64Seconds(scenario.limit), scenario.name, placement.Name());
  return slowest < scenario.limit + kSlack ? absl::OkStatus() : InvalidArgument("too slow");
}

pid_t Start(const Scenario& scenario, const Placement& placement, Stage& stage) {
  std::fflush(nullptr);
  if (const pid_t child = fork(); child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(kSecondsUntilHang);
  const absl::Status status = Run(scenario, placement, stage);
  stage.Strike();
  if (!status.ok()) absl::PrintF("%s, %s: %s\n", scenario.name, placement.Name(), status.message());
  std::fflush(nullptr);
  _exit(status.ok() ? 0 : 1);
}

class ScenariosTest : public testing::Test {
 protected:
  // The hosts are made first, so that both tests' scenarios can wait side by side.
  static void SetUpTestSuite() {
    hosts_ = Hosts::Create({});
    std::vector<Placement> placements = {{"threads"}, {"shm"}, {"gloo"}, {"tcp"}};
    if (hosts_.ok()) placements.push_back({"auto", hosts_->get()});
    const char* wanted = std::getenv("XLA_LIKE_SCENARIO");
    for (const std::vector<Scenario>& scenarios : {Losses(), Orders()}) {
      for (const Scenario& scenario : scenarios) {
        if (wanted != nullptr && !absl::StrContains(scenario.name, wanted)) continue;
        for (const Placement& placement : placements) StartIfItFits(scenario, placement);
      }
    }
  }

  static void StartIfItFits(const Scenario& scenario, const Placement& placement) {
    const bool cuts = scenario.needs == Scenario::kHostsOfItsOwn;
    if (placement.backend == "threads" && scenario.needs != Scenario::kNothing) return;
    if (cuts && (placement.backend == "shm" || !hosts_.ok())) return;
    const auto is_starting = [](const Started& other) { return other.stage->is_starting(); };
    XL_EXPECT_OK(
        WaitUntil([&] { return std::ranges::count_if(started_, is_starting) < kMostStarting; }));
    const std::shared_ptr<Stage> stage = SharedByAllRanks<Stage>();
    started_.push_back({absl::StrCat(scenario.name, ", ", placement.Name()),
                        cuts || placement.hosts != nullptr, stage,
                        Start(scenario, placement, *stage)});
  }

  static void ExpectSuccess(bool on_several_hosts) {
    for (const Started& started : started_) {
      if (started.on_several_hosts != on_several_hosts) continue;
      int ending = -1;
      waitpid(started.process, &ending, 0);
      EXPECT_EQ(ending, 0) << started.name;
    }
  }

  struct Started {
    std::string name;
    bool on_several_hosts;
    std::shared_ptr<Stage> stage;
    pid_t process;
  };
  static inline absl::StatusOr<std::unique_ptr<Hosts>> hosts_ = absl::UnknownError("");
  static inline std::vector<Started> started_;
};

TEST_F(ScenariosTest, OnOneHost) { ExpectSuccess(false); }

TEST_F(ScenariosTest, OnSeveralHosts) {
  if (absl::IsPermissionDenied(hosts_.status())) GTEST_SKIP() << hosts_.status().message();
  XL_ASSERT_OK(hosts_.status());
  ExpectSuccess(true);
}

TEST(WarningTest, ItsReceiverMayDestroyTheCommunicators) {
  Communicators all;
  std::mutex mutex;
  std::thread([] {}).join();  // ThreadSanitizer starts a thread of its own with the first.
  const int threads = CountOwn("task");
  const auto warn = [&](absl::string_view) {
    const std::lock_guard lock(mutex);
    all.clear();
  };
  XL_ASSERT_OK_AND_ASSIGN(
      const std::unique_ptr<Collectives> collectives,
      CreateCollectives("threads", {.warn_after = absl::Milliseconds(300), .warn = warn}));
  std::unique_lock lock(mutex);
  XL_ASSERT_OK_AND_ASSIGN(all, collectives->CreateLocalCommunicators(2));
  const Future alone = all[0]->Barrier();
  lock.unlock();
  EXPECT_TRUE(FailsWith(alone.Await(), {"destroyed with work pending"}));
  XL_EXPECT_OK(WaitUntil([&] { return CountOwn("task") <= threads; }));
  lock.lock();
}

}  // namespace
}  // namespace xla_like::test
