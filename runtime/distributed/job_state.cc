#include "xla_like/runtime/distributed/job_state.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like::coordination {

void Attendee::Dismiss(const absl::Status& status) {
  if (std::exchange(dismissed_, true)) return;
  Response response;
  Encode(status, response.mutable_status());
  Send(std::move(response));
}

void JobState::Handle(Attendee& from, const Request& request) {
  if (from.dismissed_) return;
  if (from.task_ < 0) return Admit(from, request);
  const Waiter caller = {from.task_, request.id()};
  switch (request.action_case()) {
    case Request::kSet:
      return Set(caller, request.set());
    case Request::kGet:
      return Get(caller, request.get());
    case Request::kBarrier:
      return Arrive(caller, request.barrier());
    case Request::kWithdraw:
      return Withdraw(caller);
    case Request::kReportError:
      return Fail(WithContext(Decode(request.report_error()), "task ", caller.task, " failed"));
    case Request::kLeave:
      return Leave(caller.task);
    default:
      return Answer(caller, InvalidArgument("the coordinator does not know this request"));
  }
}

void JobState::Disconnect(Attendee& attendee) {
  if (attendee.task_ < 0) return;
  Task& task = tasks_[attendee.task_];
  task.attendee = nullptr;
  --num_connected_;
  if (task.left) return;
  Fail(absl::UnavailableError(
      absl::StrCat("task ", attendee.task_,
                   " died: its connection to the coordinator closed without a goodbye")));
}

std::string JobState::DescribeRemaining() const {
  return DescribeTasks([&](int task) { return !tasks_[task].left; });
}

void JobState::Admit(Attendee& attendee, const Request& request) {
  if (!request.has_join()) return attendee.Dismiss(InvalidArgument("a task must join first"));
  if (absl::Status refusal = CheckJoin(request.join()); !refusal.ok()) {
    attendee.Dismiss(refusal);
    // The others would wait for this task in vain. A job that is complete has no need of it.
    if (num_joined_ < tasks_.size()) Fail(refusal);
    return;
  }
  if (!failure_.ok()) return attendee.Dismiss(failure_);
  attendee.task_ = request.join().task_id();
  tasks_[attendee.task_] = {.attendee = &attendee, .joined = true};
  ++num_joined_;
  ++num_connected_;
  Answer({attendee.task_, request.id()}, absl::OkStatus());
}

absl::Status JobState::CheckJoin(const Join& join) const {
  const int task = join.task_id();
  auto refuse = [&](const auto&... why) {
    return absl::FailedPreconditionError(absl::StrCat("task ", task, " was refused: ", why...));
  };
  if (join.num_tasks() != tasks_.size() || task < 0 || task >= tasks_.size()) {
    return refuse("it expects ", join.num_tasks(), " tasks, but the job has ", tasks_.size());
  }
  if (join.fingerprint() != fingerprint_) {
    return refuse("its program or settings differ from the coordinator's: it has \"",
                  join.fingerprint(), "\", but the job has \"", fingerprint_, "\"");
  }
  if (tasks_[task].joined) return refuse("another process has already joined with this task id");
  return absl::OkStatus();
}

void JobState::Set(Waiter caller, const Entry& entry) {
  if (!values_.emplace(entry.key(), entry.value()).second) {
    return Answer(caller, absl::AlreadyExistsError(
                              absl::StrCat("the key \"", entry.key(), "\" is already set")));
  }
  if (auto waiting = getters_.extract(entry.key())) {
    for (Waiter waiter : waiting.mapped()) Answer(waiter, absl::OkStatus(), entry.value());
  }
  Answer(caller, absl::OkStatus());
}

void JobState::Get(Waiter caller, const std::string& key) {
  const auto found = values_.find(key);
  if (found != values_.end()) return Answer(caller, absl::OkStatus(), found->second);
  getters_[key].push_back(caller);
}

void JobState::Arrive(Waiter caller, const std::string& barrier) {
  if (num_left_ > 0) return Answer(caller, Unreachable(barrier));
  std::vector<Waiter>& arrived = barriers_[barrier];
  if (std::ranges::count(arrived, caller.task, &Waiter::task) != 0) {
    return Answer(caller, InvalidArgument("task ", caller.task,
                                          " is already waiting at the barrier \"", barrier, "\""));
  }
  arrived.push_back(caller);
  if (arrived.size() < tasks_.size()) return;
  for (Waiter waiter : arrived) Answer(waiter, absl::OkStatus());
  barriers_.erase(barrier);
}

void JobState::Withdraw(Waiter caller) {
  for (auto& [key, waiters] : getters_) {
    if (std::erase(waiters, caller) == 0) continue;
    std::string message = absl::StrCat("timed out waiting for the key \"", key, "\"");
    if (num_joined_ < tasks_.size()) {
      absl::StrAppend(&message,
                      "; missing: ", DescribeTasks([&](int task) { return !tasks_[task].joined; }));
    }
    return Answer(caller, absl::DeadlineExceededError(message));
  }
  for (auto& [name, waiters] : barriers_) {
    if (std::ranges::count(waiters, caller) == 0) continue;
    const std::vector<Waiter>& arrived = waiters;
    const absl::Status error = absl::DeadlineExceededError(absl::StrCat(
        "timed out at the barrier \"", name, "\", waiting for ", DescribeTasks([&](int task) {
          return std::ranges::count(arrived, task, &Waiter::task) == 0;
        })));
    // All fail together: one that waited on would blame the task that gave up.
    for (Waiter waiter : std::exchange(waiters, {})) Answer(waiter, error);
    return;
  }
}

void JobState::Leave(int task) {
  tasks_[task].left = true;
  ++num_left_;
  tasks_[task].attendee->Dismiss(absl::OkStatus());
  for (const auto& [name, waiters] : std::exchange(barriers_, {})) {
    for (Waiter waiter : waiters) Answer(waiter, Unreachable(name));
  }
}

void JobState::Fail(const absl::Status& error) {
  if (!failure_.ok()) return;
  failure_ = error;
  for (Task& task : tasks_) {
    if (task.attendee != nullptr) task.attendee->Dismiss(failure_);
  }
}

void JobState::Answer(Waiter waiter, const absl::Status& status, const std::string& value) {
  Attendee* attendee = tasks_[waiter.task].attendee;
  if (attendee == nullptr || attendee->dismissed_) return;
  Response response;
  response.set_id(waiter.request_id);
  Encode(status, response.mutable_status());
  response.set_value(value);
  attendee->Send(std::move(response));
}

absl::Status JobState::Unreachable(const std::string& barrier) const {
  return absl::AbortedError(absl::StrCat(DescribeTasks([&](int task) { return tasks_[task].left; }),
                                         " left the job without reaching the barrier \"", barrier,
                                         "\""));
}

std::string JobState::DescribeTasks(const std::function<bool(int)>& include) const {
  std::vector<std::string> names;
  for (int task = 0; task < tasks_.size(); ++task) {
    if (!include(task)) continue;
    names.push_back(absl::StrCat(task, tasks_[task].joined ? "" : " (never joined)"));
  }
  return absl::StrCat(names.size() == 1 ? "task " : "tasks ", absl::StrJoin(names, ", "));
}

}  // namespace xla_like::coordination
