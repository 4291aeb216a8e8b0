// The life of a rank: it connects, runs the test's function, and tells how that went.

#ifndef XLA_LIKE_TESTING_INTERNAL_RANK_RUNNER_H_
#define XLA_LIKE_TESTING_INTERNAL_RANK_RUNNER_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "xla_like/testing/internal/fault_plan.h"
#include "xla_like/testing/internal/job_store.h"
#include "xla_like/testing/internal/news.h"
#include "xla_like/testing/ranks.h"

namespace xla_like::test::internal {

// What all the ranks of a job have in common.
struct JobPlan {
  const Job& job;
  const RankBody& body;
  bool errors_end_job;
  std::shared_ptr<JobStore> store;
  std::vector<std::optional<PlannedDeath>> deaths;  // By rank.
  std::string trace;                                // TraceOfThisThread, of the test's thread.
};

// On the calling thread, with a backend of its own.
void RunOneRank(const JobPlan& plan, int rank, const Tell& tell);

// Returns once all have ended.
void RunRanksOnThreads(const JobPlan& plan, const Tell& tell);

// An error if this thread runs a rank whose job has failed.
absl::Status CheckJobOfThisThread();
// On a rank's thread. If deaths are planned, it waits until every rank has come to `place`, so that
// none is still connecting when another dies.
absl::Status GatherBeforeDeaths(absl::string_view place);
// The rank that this thread runs, and the number of ranks. Outside a job, rank 0 of 1.
std::pair<int, int> PlaceOfThisThread();

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_RANK_RUNNER_H_
