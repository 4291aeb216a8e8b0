// One fault, done to a job of three ranks at default settings.

#ifndef XLA_LIKE_TESTS_FAULTS_SCENARIO_H_
#define XLA_LIKE_TESTS_FAULTS_SCENARIO_H_

#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/testing/conformance/rank_check.h"
#include "xla_like/tests/faults/placements.h"

namespace xla_like::test {

constexpr int kRanks = 3;
constexpr int kCulprit = 1;

// What the ranks share, outside the backend.
struct Stage {
  // The fault is complete now, unless a later call says otherwise.
  void Strike() { struck_at = absl::GetCurrentTimeNanos(); }
  // What the time limit is about has happened on `rank`. By default, that is its end.
  void Notice(int rank) {
    int64_t never = 0;
    noticed_at[rank].compare_exchange_strong(never, absl::GetCurrentTimeNanos());
  }
  void Kill() {
    Strike();
    raise(SIGKILL);
  }
  // Until Thaw, or until the other ranks have ended.
  void Freeze() {
    frozen = getpid();
    Strike();
    raise(SIGSTOP);
  }
  void Thaw() {
    if (const pid_t process = frozen.exchange(0)) kill(process, SIGCONT);
  }
  // Returns once `count` ranks have called it.
  void Gather(int count) {
    ++gathered;
    while (gathered < count) absl::SleepFor(absl::Milliseconds(20));
  }
  bool is_starting() const { return struck_at == 0 && gathered < kRanks; }

  const Hosts* hosts;
  std::atomic<int64_t> struck_at;
  std::array<std::atomic<int64_t>, kRanks> noticed_at;
  std::atomic<pid_t> frozen;
  std::atomic<int> gathered, others_ended;
  std::array<std::atomic<int>, kRanks> warnings;
  std::array<std::array<char, 256>, kRanks> last_warning;
};

struct Scenario {
  enum Needs { kNothing, kProcesses, kHostsOfItsOwn };

  std::string name;
  Needs needs = kNothing;
  // From Strike to Notice, on each rank that is checked. Zero: no limit.
  absl::Duration limit;
  // What each checked rank's error must say. None: all must succeed.
  std::vector<std::string> error;
  bool checks_culprit = false;
  // What the one warning of each checked rank must say. None: the warnings are not checked.
  std::vector<std::string> warning;
  // Runs before the ranks connect.
  std::function<void(int rank, CollectivesOptions&, Stage&)> prepare;
  std::function<absl::Status(Rank&, Stage&)> body;
};

// For a scenario that deadlocks. ThreadSanitizer has a thread that never rests, and so would hide
// it.
void ExcuseSanitizersThread();

// Ranks that are killed, frozen, cut off or late, and what the survivors can do.
std::vector<Scenario> Losses();
// Ranks that wait for one another, and valid programs that look as if they did.
std::vector<Scenario> Orders();

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTS_FAULTS_SCENARIO_H_
