#include "xla_like/runtime/distributed/meeting_place.h"

#include <algorithm>
#include <iterator>

#include "xla_like/core/status.h"

namespace xla_like::coordination {

void MeetingPlace::Set(Waiter caller, const Entry& entry) {
  if (!values_.emplace(entry.key(), entry.value()).second) {
    return caller.Answer(
        absl::AlreadyExistsError(absl::StrCat("the key \"", entry.key(), "\" is already set")));
  }
  while (auto waiting = getters_.extract(entry.key())) waiting.mapped().Answer({}, entry.value());
  caller.Answer({});
}

void MeetingPlace::Expect(const Attendee& from, const Expectation& expectation) {
  Clique& clique = cliques_by_prefix_[expectation.prefix()];
  clique.ranks.assign(expectation.ranks().begin(), expectation.ranks().end());
  ++clique.connects_by_task[from.task];
}

void MeetingPlace::Get(Waiter caller, const std::string& key) {
  if (const auto found = values_.find(key); found != values_.end()) {
    return caller.Answer({}, found->second);
  }
  const absl::Status obstacle = ObstacleToGet(*caller.attendee, key);
  if (!obstacle.ok()) return caller.Answer(obstacle);
  getters_.emplace(key, caller);
}

void MeetingPlace::WithdrawGet(Waiter caller, const std::string& key) {
  const auto [begin, end] = getters_.equal_range(key);
  const auto found =
      std::find_if(begin, end, [&](const auto& get) { return get.second == caller; });
  if (found == end) return;
  getters_.erase(found);
  std::string message = absl::StrCat("timed out waiting for the key \"", key, "\"");
  if (roster_.Count(TaskState::kAbsent) > 0) {
    absl::StrAppend(&message, "; missing: ", roster_.Describe([&](int task) {
      return roster_[task].presence == TaskState::kAbsent;
    }));
  }
  caller.Answer(absl::DeadlineExceededError(message));
}

absl::Status MeetingPlace::ObstacleToGet(const Attendee& caller, const std::string& key) const {
  const auto after = cliques_by_prefix_.upper_bound(key);
  if (after != cliques_by_prefix_.begin() && key.starts_with(std::prev(after)->first)) {
    const Clique& clique = std::prev(after)->second;
    const auto connects = [&](int task) {
      const auto count = clique.connects_by_task.find(task);
      return count == clique.connects_by_task.end() ? 0 : count->second;
    };
    // A task may have done its part and left, while slower ones are still connecting.
    return roster_.FindGone(clique.ranks,
                            [&](int task) { return connects(task) < connects(caller.task); });
  }
  // The task that failed may have been the one to set it.
  return caller.outlives_failures ? absl::OkStatus() : failure_;
}

void MeetingPlace::Arrive(Waiter caller, const std::string& name) {
  const absl::Status obstacle = ObstacleToBarrier(*caller.attendee, name);
  if (!obstacle.ok()) return caller.Answer(obstacle);
  const int task = caller.attendee->task;
  Barrier& barrier = barriers_[name];
  if (!barrier.try_emplace(task, Arrival{caller}).second) {
    return caller.Answer(
        InvalidArgument(roster_[task].name, " is already waiting at the barrier \"", name, "\""));
  }
  ReleaseIfComplete(barrier);
  if (barrier.empty()) barriers_.erase(name);
}

void MeetingPlace::ReleaseIfComplete(Barrier& barrier) const {
  if (barrier.size() < roster_.Count(TaskState::kPresent) + roster_.Count(TaskState::kAbsent))
    return;
  for (const auto& [task, arrival] : std::exchange(barrier, {})) arrival.waiter.Answer({});
}

void MeetingPlace::WithdrawFromBarrier(Waiter caller, const std::string& name) {
  const auto found = barriers_.find(name);
  if (found == barriers_.end() || !found->second.contains(caller.attendee->task)) return;
  const absl::Status error =
      absl::DeadlineExceededError("timed out " + DescribeWait(name, found->second));
  // All fail together: one that waited on would blame the task that gave up.
  for (const auto& [task, arrival] : found->second) arrival.waiter.Answer(error);
  barriers_.erase(found);
}

absl::Status MeetingPlace::ObstacleToBarrier(const Attendee& caller,
                                             const std::string& name) const {
  if (caller.task == Attendee::kNoTask) return InvalidArgument("a barrier is only for tasks");
  XL_RETURN_IF_ERROR(roster_[caller.task].failure);
  if (caller.outlives_failures) return absl::OkStatus();
  XL_RETURN_IF_ERROR(failure_);
  if (roster_.Count(TaskState::kLeft) == 0) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat(
      roster_.Describe([&](int task) { return roster_[task].presence == TaskState::kLeft; }),
      " left the job without reaching the barrier \"", name, "\""));
}

std::string MeetingPlace::DescribeWait(const std::string& name, const Barrier& barrier) const {
  return absl::StrCat(
      "at the barrier \"", name, "\", waiting for ", roster_.Describe([&](int task) {
        return roster_[task].presence <= TaskState::kPresent && !barrier.contains(task);
      }));
}

void MeetingPlace::Reconsider() {
  const auto stopped_by = [](Waiter waiter, const absl::Status& obstacle) {
    if (!obstacle.ok()) waiter.Answer(obstacle);
    return !obstacle.ok();
  };
  std::erase_if(getters_, [&](const auto& get) {
    return stopped_by(get.second, ObstacleToGet(*get.second.attendee, get.first));
  });
  for (auto& named : barriers_) {
    std::erase_if(named.second, [&](const auto& arrival) {
      const Waiter waiter = arrival.second.waiter;
      return stopped_by(waiter, ObstacleToBarrier(*waiter.attendee, named.first));
    });
    ReleaseIfComplete(named.second);
  }
  std::erase_if(barriers_, [](const auto& named) { return named.second.empty(); });
}

void MeetingPlace::Forget(const Attendee& attendee) {
  std::erase_if(getters_, [&](const auto& get) { return get.second.attendee == &attendee; });
  for (auto& [name, barrier] : barriers_) barrier.erase(attendee.task);
}

void MeetingPlace::WarnOfLongWaits(absl::Duration heartbeat) {
  for (auto& [name, barrier] : barriers_) {
    std::string warning;
    for (auto& [task, arrival] : barrier) {
      if (arrival.beats_waited++ != kBeatsBeforeWarning) continue;
      if (warning.empty()) {
        warning = absl::StrCat("after ", absl::FormatDuration(kBeatsBeforeWarning * heartbeat),
                               ", still ", DescribeWait(name, barrier));
      }
      arrival.waiter.attendee->Tell(Response::WARNING, {}, warning);
    }
  }
}

}  // namespace xla_like::coordination
