// Delays, reorderings and deaths to inject into a test's ranks.

#ifndef XLA_LIKE_TESTING_FAULTS_H_
#define XLA_LIKE_TESTING_FAULTS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/time/time.h"

namespace xla_like::test {

// A process is killed. A thread loses its communicators, and what it does afterwards is ignored.
struct Death {
  // By default the seed chooses.
  std::optional<int> rank;
  // It dies in place of this call, counted from 0 over all its communicators. A rank that makes
  // fewer calls dies at its end.
  int operation = 0;
  // Lets the seed choose among this many calls from `operation` on, and whether the call begins.
  int within = 1;
};

// What is done to an operation depends on the seed, the rank and the operation's number alone.
struct Faults {
  uint64_t seed = 1;
  // Operations reach the backend, and their futures resolve, up to this much later.
  absl::Duration max_delay = absl::ZeroDuration();
  // Operations overtake one another as far as the contract of Communicator allows, and leave their
  // buffers alone for as long as it allows.
  bool reorder = false;
  std::vector<Death> deaths;

  bool any() const { return max_delay > absl::ZeroDuration() || reorder || !deaths.empty(); }
};

// Calls `test` with the seeds 1 to `count`, until one fails. Each failure says how to run that seed
// alone: the environment's XLA_LIKE_SEED replaces the sweep.
void ForEachSeed(int count, const std::function<void(uint64_t seed)>& test,
                 const char* file = __builtin_FILE(), int line = __builtin_LINE());

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_FAULTS_H_
