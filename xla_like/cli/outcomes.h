// Gathers what a command's processes report, and picks the failure that explains the others.

#ifndef XLA_LIKE_CLI_OUTCOMES_H_
#define XLA_LIKE_CLI_OUTCOMES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like {

class Outcomes {
 public:
  // The command runs `ranks` of the job's `num_ranks`, and succeeds with `num_results` results.
  Outcomes(RankRange ranks, int num_ranks, int num_results)
      : ranks_(ranks), num_ranks_(num_ranks), num_results_(num_results), heard_(ranks.count) {}

  // From the process that runs `ranks`, as in ChildProcesses::Event.
  void Add(RankRange ranks, std::optional<int> subject, absl::StatusOr<std::string> outcome);

  bool failed() const { return !failures_.empty(); }
  bool complete() const;
  // Whether all that is known is that ranks have been failed by a peer, and none has finished.
  bool lacks_cause() const;
  // "rank 1, ranks 4-7".
  std::string SilentRanks() const;

  absl::StatusOr<std::vector<std::string>> Conclude() &&;

 private:
  // From the likeliest root cause to the least.
  enum Cause : uint8_t { kDeath, kOwnError, kTimeout, kOtherTask, kPeerFailure };

  struct Failure {
    Cause cause;
    std::string place;
    absl::Status status;
  };

  static Cause CauseOf(const absl::Status& status);
  void MarkHeard(RankRange ranks);

  RankRange ranks_;
  int num_ranks_;
  int num_results_;
  std::vector<bool> heard_;
  std::map<int, std::string> results_;
  std::vector<Failure> failures_;
  std::set<std::string> warnings_;
  std::string attachment_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_OUTCOMES_H_
