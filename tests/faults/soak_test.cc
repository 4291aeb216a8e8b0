// Random operations, sizes, groups, delays and kills. Every element is checked, the survivors of a
// kill shrink and go on, and each process must end with the descriptors, threads and shared memory
// that it began with.
//
//   XLA_LIKE_SOAK=SEED,OPERATIONS,KILLS bazel-bin/tests/faults/soak_test

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <fstream>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "xla_like/testing/conformance/rank_check.h"
#include "xla_like/testing/conformance/trial.h"
#include "xla_like/tests/faults/placements.h"

namespace xla_like::test {
namespace {

constexpr int kMostRanks = 5;
constexpr size_t kMostInFlight = 3;
// No wait of a sound run comes near this, so a timeout is a hang.
constexpr absl::Duration kTimeout = absl::Seconds(60);

struct Tally {
  std::atomic<int64_t> operations;  // Finished and checked, and counted once for all their ranks.
  std::atomic<int64_t> kills;
  std::atomic<int64_t> killed_at, slowest_notice;  // Nanoseconds.
  std::array<std::atomic<bool>, kMostRanks> doomed;
};

// From one kill to the next. The ranks draw the same numbers, but for their delays and memory.
class Phase {
 public:
  Phase(Rank& world, uint32_t seed, int operations, bool kills, Tally& tally)
      : world_(world),
        tally_(tally),
        common_(seed),
        own_(seed + 1 + world.index),
        operations_(operations),
        victim_(kills ? Draw(world.size) : -1) {}

  // Afterwards `world` is without the victim.
  absl::Status Run() {
    XL_RETURN_IF_ERROR(FormGroups());
    const absl::Status outcome = Operate();
    if (!outcome.ok()) {
      // Others may be waiting for this rank in any group.
      for (Rank* group : groups_) {
        if (group != nullptr) group->communicator->Abort(outcome);
      }
    }
    in_flight_.clear();
    return victim_ < 0 ? outcome : Recover(outcome);
  }

 private:
  int Draw(int bound) { return common_() % bound; }

  absl::Status FormGroups() {
    for (int split = 0; split < 2; ++split) {
      Collectives::SplitRequest own = {world_.communicator.get()};
      for (int rank = 0; rank < world_.size; ++rank) {
        const int color = Draw(5) / 2 - 1, key = Draw(100);
        if (rank == world_.index) own = {own.parent, color, key};
      }
      XL_ASSIGN_OR_RETURN(Communicators made, world_.collectives.SplitCommunicators({&own, 1}));
      if (made[0] != nullptr) {
        const int index = made[0]->rank().value(), size = made[0]->num_ranks();
        subgroups_.push_back({world_.collectives, std::move(made[0]), index, size});
      }
      groups_.push_back(own.color < 0 ? nullptr : &subgroups_.back());
    }
    return absl::OkStatus();
  }

  void ArmKill() {
    const int64_t delay = 1 + own_() % 300'000;
    tally_.doomed[world_.communicator->clique().devices()[victim_].value()] = true;
    tally_.killed_at = absl::GetCurrentTimeNanos() + delay;
    ++tally_.kills;
    sigevent event = {.sigev_signo = SIGKILL, .sigev_notify = SIGEV_SIGNAL};
    timer_t timer = nullptr;
    const itimerspec once = {.it_value = {.tv_nsec = delay}};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &once, nullptr);
  }

  absl::Status FinishOldest() {
    const auto& [trial, counts] = in_flight_.front();
    absl::Status status = AwaitAll(trial->futures());
    if (status.ok()) status = wrong_ = trial->Finish();
    if (status.ok() && counts) ++tally_.operations;
    in_flight_.pop_front();
    return status;
  }

  absl::Status Operate() {
    const int last_before_kill = operations_ - 1 - Draw(std::min(operations_, 8));
    for (int i = 0; i < operations_; ++i) {
      if (i == last_before_kill && world_.index == victim_) ArmKill();
      Rank* group = groups_[Draw(groups_.size())];
      const int most = Draw(200) == 0 ? 200'000 : 1 << Draw(12);
      const TrialSpec spec = {Form(Draw(kNumForms)), Draw(most + 1), Draw(1 << 20),
                              Memory(own_() % kNumMemories), own_() % 2 == 0};
      const size_t left_in_flight = Draw(kMostInFlight);
      if (own_() % 500 == 0) absl::SleepFor(absl::Microseconds(own_() % 3000));
      if (group != nullptr) {
        in_flight_.emplace_back(std::make_unique<Trial>(*group, spec), group->index == 0);
      }
      while (in_flight_.size() > left_in_flight) XL_RETURN_IF_ERROR(FinishOldest());
    }
    while (!in_flight_.empty()) XL_RETURN_IF_ERROR(FinishOldest());
    if (world_.index == victim_) absl::SleepFor(kTimeout);
    return world_.communicator->Barrier().Await();
  }

  absl::Status Recover(const absl::Status& outcome) {
    XL_RETURN_IF_ERROR(wrong_);
    const int64_t delay = absl::GetCurrentTimeNanos() - tally_.killed_at;
    if (delay > tally_.slowest_notice) tally_.slowest_notice = delay;
    const int device = world_.communicator->clique().devices()[victim_].value();
    const auto says = [&](const auto&... parts) {
      return absl::StrContains(outcome.message(), absl::StrCat(parts...));
    };
    if (absl::IsDeadlineExceeded(outcome) ||
        !(says("rank ", device, " of clique") || says("(device ", device, ") of clique"))) {
      return InvalidArgument("device ", device, " was killed, but: ", outcome.ToString());
    }
    XL_ASSIGN_OR_RETURN(Communicators shrunk, world_.collectives.ShrinkCommunicators(
                                                  std::array{world_.communicator.get()}));
    RANK_CHECK(shrunk[0]->num_ranks() == world_.size - 1);
    RANK_CHECK(!shrunk[0]->clique().RankOf(DeviceId(device)).has_value());
    world_.communicator = std::move(shrunk[0]);
    world_.index = world_.communicator->rank().value();
    --world_.size;
    return absl::OkStatus();
  }

  Rank& world_;
  Tally& tally_;
  std::mt19937 common_, own_;
  const int operations_, victim_;
  std::deque<Rank> subgroups_;
  std::vector<Rank*> groups_ = {&world_};
  std::deque<std::pair<std::unique_ptr<Trial>, bool>> in_flight_;
  absl::Status wrong_;
};

std::array<int, 3> Holdings() {
  std::ifstream maps("/proc/self/maps");
  int shared = 0;
  for (std::string line; std::getline(maps, line);) shared += absl::StrContains(line, "memfd:");
  return {CountOwn("fd"), CountOwn("task"), shared};
}

// The backend is gone only once the body has returned.
absl::Status CheckForLeaksAtExit(int /*rank*/, CollectivesOptions& options) {
  options.timeout = kTimeout;
  static const std::array<int, 3> kAtStart = Holdings();
  std::at_quick_exit([] {
    // A thread stays listed for a moment after it has been joined.
    if (WaitUntil([] { return Holdings() == kAtStart; }).ok()) return;
    std::fputs("descriptors, threads or shared memory have leaked\n", stderr);
    _exit(1);
  });
  return absl::OkStatus();
}

// A job of some phases, of which all but the last end in a kill.
void RunJobWithKills(const Placement& placement, int num_ranks, uint32_t seed, int operations,
                     int kills, Tally& tally) {
  for (std::atomic<bool>& doomed : tally.doomed) doomed = false;
  const Job job =
      placement.JobOf(num_ranks, placement.backend == "threads" ? nullptr : CheckForLeaksAtExit);
  const std::vector<absl::Status> results = RunRanks(job, [&](Rank& rank) {
    for (int phase = 0; phase <= kills; ++phase) {
      XL_RETURN_IF_ERROR(Phase(rank, seed + 100 * phase, operations, phase < kills, tally).Run());
    }
    return absl::OkStatus();
  });
  for (int rank = 0; rank < num_ranks; ++rank) {
    EXPECT_TRUE(tally.doomed[rank] ? FailsWith(results[rank], {"signal 9"}) : IsOk(results[rank]))
        << "rank " << rank << " of " << num_ranks << ", " << placement.Name() << ", seed " << seed;
  }
}

TEST(Soak, NoHangWrongElementOrLeak) {
  unsigned seed = 1;
  int operations = 10'000, kills = 20;
  if (const char* wanted = std::getenv("XLA_LIKE_SOAK")) {
    const std::vector<absl::string_view> fields = absl::StrSplit(wanted, ',');
    ASSERT_TRUE(fields.size() == 3 && absl::SimpleAtoi(fields[0], &seed) &&
                absl::SimpleAtoi(fields[1], &operations) && absl::SimpleAtoi(fields[2], &kills));
  }
  std::vector<Placement> placements = {{"shm"}, {"tcp"}, {"shm"}, {"gloo"}, {"threads"}, {"shm"}};
  const absl::StatusOr<std::unique_ptr<Hosts>> hosts = Hosts::Create({});
  if (hosts.ok()) placements.push_back({"auto", hosts->get()});
  const std::shared_ptr<Tally> tally = SharedByAllRanks<Tally>();
  std::mt19937 random(seed);
  const int per_phase = std::clamp(operations / std::max(2 * kills, 1), 1, 5000);
  int jobs = 0;
  for (; (tally->operations < operations || tally->kills < kills) && !HasFailure(); ++jobs) {
    const Placement& placement = placements[jobs % placements.size()];
    const int num_ranks = 2 + random() % (kMostRanks - 1);
    const int job_kills =
        placement.backend == "threads" ? 0 : std::min<int>(kills - tally->kills, num_ranks - 1);
    RunJobWithKills(placement, num_ranks, random(), per_phase, job_kills, *tally);
  }
  std::printf("%d jobs%s, %ld operations, %ld kills, the slowest noticed after %ld ms\n", jobs,
              hosts.ok() ? "" : " (all on one host)", tally->operations.load(), tally->kills.load(),
              tally->slowest_notice / 1'000'000);
}

}  // namespace
}  // namespace xla_like::test
