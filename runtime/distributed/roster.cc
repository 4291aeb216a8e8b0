#include "xla_like/runtime/distributed/roster.h"

#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"

namespace xla_like::coordination {
namespace {

constexpr int kMaxNamedTasks = 8;

template <typename... Parts>
absl::Status Refusal(const Join& join, const Parts&... why) {
  return absl::FailedPreconditionError(
      absl::StrCat("task ", join.task_id(), " was refused: ", why...));
}

}  // namespace

Roster::Roster(const JobOptions& job) : job_(job), tasks_(job.num_tasks) {
  counts_[TaskState::kAbsent] = size();
  for (int task = 0; task < size(); ++task) {
    tasks_[task].name = absl::StrCat(
        "task ", task, " (", RankRange::OfTask(task, size(), job.RankCount()).ToString(), ")");
  }
}

void Roster::Mark(int task, TaskState::Presence presence, absl::Status failure) {
  --counts_[std::exchange(tasks_[task].presence, presence)];
  ++counts_[presence];
  tasks_[task].failure = std::move(failure);
}

absl::Status Roster::CheckJob(const Join& join) const {
  if (join.job_id() != job_.job_id) {
    return Refusal(join, "it belongs to the job \"", join.job_id(), "\", but the job at ",
                   job_.address, " is \"", job_.job_id,
                   "\"; one of them is left from an earlier run");
  }
  if (join.round() < job_.round) return Refusal(join, "the other tasks have gone on without it");
  return absl::OkStatus();
}

absl::Status Roster::CheckFit(const Join& join) const {
  if (join.num_tasks() != size() || !Has(join.task_id())) {
    return Refusal(join, "it expects ", join.num_tasks(), " tasks, but the job has ", size());
  }
  if (join.fingerprint() != job_.fingerprint) {
    return Refusal(join, "its program or settings differ from the coordinator's: it has \"",
                   join.fingerprint(), "\", but the job has \"", job_.fingerprint, "\"");
  }
  if (join.num_ranks() != job_.RankCount()) {
    return Refusal(join, "it expects ", join.num_ranks(), " ranks, but the job has ",
                   job_.RankCount());
  }
  if (tasks_[join.task_id()].presence != TaskState::kAbsent) {
    return Refusal(join,
                   "another process has already joined with this task id; two were given the same "
                   "id, or one is left from an earlier job");
  }
  return absl::OkStatus();
}

absl::Status Roster::FindGone(std::span<const int> ranks,
                              const std::function<bool(int)>& is_missed) const {
  absl::Status departure;
  if (Count(TaskState::kLeft) + Count(TaskState::kFailed) == 0) return departure;
  for (const int64_t rank : ranks) {
    if (rank < 0 || rank >= job_.RankCount()) continue;
    const int holder = static_cast<int>(((rank + 1) * size() - 1) / job_.RankCount());
    const TaskState& task = tasks_[holder];
    if (task.presence == TaskState::kFailed) return task.failure;
    if (task.presence != TaskState::kLeft || !is_missed(holder)) continue;
    departure.Update(absl::AbortedError(task.name + " left the job while others waited for it"));
  }
  return departure;
}

std::string Roster::Describe(const std::function<bool(int)>& include) const {
  std::vector<std::string> names;
  int count = 0;
  for (int task = 0; task < size(); ++task) {
    if (!include(task) || ++count > kMaxNamedTasks) continue;
    const bool absent = tasks_[task].presence == TaskState::kAbsent;
    names.push_back(tasks_[task].name + (absent ? ", which has not joined" : ""));
  }
  if (count > kMaxNamedTasks) names.push_back(absl::StrCat(count - kMaxNamedTasks, " more"));
  return absl::StrJoin(names, " and ");
}

}  // namespace xla_like::coordination
