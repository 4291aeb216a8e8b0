// The tasks of a job: who may join, and what has become of each.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_ROSTER_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_ROSTER_H_

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/runtime/distributed/coordination.pb.h"
#include "xla_like/runtime/distributed/job.h"
#include "xla_like/runtime/distributed/task_state.h"

namespace xla_like::coordination {

class Roster {
 public:
  explicit Roster(const JobOptions& job);

  int size() const { return static_cast<int>(tasks_.size()); }
  bool Has(int task) const { return task >= 0 && task < size(); }
  const TaskState& operator[](int task) const { return tasks_[task]; }
  int Count(TaskState::Presence presence) const { return counts_[presence]; }

  void Mark(int task, TaskState::Presence presence, absl::Status failure = {});

  // An error if the caller belongs to another job, or to an earlier round of this one.
  absl::Status CheckJob(const Join& join) const;
  // An error if it is this job's, but does not fit in.
  absl::Status CheckFit(const Join& join) const;

  // The failure of a task that holds one of `ranks`, or else the departure of one that `is_missed`.
  absl::Status FindGone(std::span<const int> ranks,
                        const std::function<bool(int)>& is_missed) const;
  // "task 1 (rank 1) and task 3 (rank 3), which has not joined". A long list is cut short.
  std::string Describe(const std::function<bool(int)>& include) const;

 private:
  const JobOptions& job_;
  std::vector<TaskState> tasks_;
  std::array<int, TaskState::kFailed + 1> counts_ = {};
};

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_ROSTER_H_
