// Says which ranks a test runs, and how.

#ifndef XLA_LIKE_TESTING_JOB_H_
#define XLA_LIKE_TESTING_JOB_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/testing/faults.h"

namespace xla_like::test {

enum class RanksAs : uint8_t {
  // Of the test's own process, so they share its variables. Nothing can stop one alone: a crash, or
  // a rank that outlasts the time limit, ends the test program.
  kThreads,
  // Forked, so the test sees none of their writes, except through SharedByAllRanks.
  kProcesses,
  // Threads of one forked process. The test program outlives whatever they do.
  kThreadsOfAChild,
};

// `{"shm", 4}` is enough.
struct Job {
  std::string backend = "threads";
  // RunHlo takes 0 to mean as many as the module asks for.
  int num_ranks = 0;
  // These three are as in CollectivesOptions.
  std::string algorithm;
  bool reproducible = false;
  absl::Duration timeout = absl::Minutes(1);
  // Runs in each process before it makes its backend. `rank` is the first that will use it.
  std::function<absl::Status(int rank, CollectivesOptions&)> prepare_process;
  // Makes the backend, in place of the one that is registered as `backend`.
  CollectivesFactory factory;
  // By default, threads for the backend "threads", and processes for any other.
  std::optional<RanksAs> ranks_as;
  // Ranks that are still running after this long are stopped, and fail.
  absl::Duration time_limit = absl::Minutes(2);
  Faults faults;

  bool UsesGpus() const { return backend == "nccl"; }
  RanksAs RunsAs() const {
    return ranks_as.value_or(backend == "threads" ? RanksAs::kThreads : RanksAs::kProcesses);
  }
};

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_JOB_H_
