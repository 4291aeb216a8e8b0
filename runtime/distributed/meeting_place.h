// The coordinator's store and barriers.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_MEETING_PLACE_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_MEETING_PLACE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "xla_like/runtime/distributed/attendee.h"
#include "xla_like/runtime/distributed/roster.h"

namespace xla_like::coordination {

// Not thread-safe.
class MeetingPlace {
 public:
  // `failure` is the job's first one.
  MeetingPlace(const Roster& roster, const absl::Status& failure)
      : roster_(roster), failure_(failure) {}

  void Set(Waiter caller, const Entry& entry);
  void Expect(const Attendee& from, const Expectation& expectation);
  void Get(Waiter caller, const std::string& key);
  void WithdrawGet(Waiter caller, const std::string& key);
  void Arrive(Waiter caller, const std::string& name);
  void WithdrawFromBarrier(Waiter caller, const std::string& name);

  // Answers the requests that a task's going has decided.
  void Reconsider();
  // Drops its requests.
  void Forget(const Attendee& attendee);
  // Call it at every heartbeat.
  void WarnOfLongWaits(absl::Duration heartbeat);

 private:
  struct Arrival {
    Waiter waiter;
    int beats_waited = 0;
  };
  struct Clique {
    std::vector<int> ranks;
    std::map<int, int> connects_by_task;
  };
  using Barrier = std::map<int, Arrival>;  // By task.

  absl::Status ObstacleToGet(const Attendee& caller, const std::string& key) const;
  absl::Status ObstacleToBarrier(const Attendee& caller, const std::string& name) const;
  void ReleaseIfComplete(Barrier& barrier) const;
  std::string DescribeWait(const std::string& name, const Barrier& barrier) const;

  const Roster& roster_;
  const absl::Status& failure_;
  std::map<std::string, std::string> values_;
  std::map<std::string, Clique> cliques_by_prefix_;
  std::multimap<std::string, Waiter> getters_;
  std::map<std::string, Barrier> barriers_;
};

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_MEETING_PLACE_H_
