// Turns the news from a job's ranks into the test's failures and an Outcome.

#ifndef XLA_LIKE_TESTING_INTERNAL_COLLECTOR_H_
#define XLA_LIKE_TESTING_INTERNAL_COLLECTOR_H_

#include <mutex>
#include <string>
#include <vector>

#include "xla_like/testing/internal/assertions.h"
#include "xla_like/testing/internal/rank_runner.h"

namespace xla_like::test::internal {

// Thread-safe. Create it on the test's thread. It closes the job's store once the job has failed.
class Collector {
 public:
  explicit Collector(const JobPlan& plan);

  void Take(int rank, News news, const std::string& bytes);
  // The rank's process has ended with `how`. If that was `clean`, what the rank has told stands.
  void TakeExit(int rank, const absl::Status& how, bool clean);

  std::vector<int> RunningRanks() const;
  // Gives `status` to the ranks that are still running.
  void EndRunningRanks(const absl::Status& status);

  Outcome Conclude() &&;

 private:
  void TakeAssertion(int rank, const std::string& bytes);
  void Record(int rank, const absl::Status& status);

  const JobPlan& plan_;
  mutable std::mutex mutex_;
  AssertionOutlet outlet_;
  Outcome outcome_;
  std::vector<bool> returned_, ended_;
};

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_COLLECTOR_H_
