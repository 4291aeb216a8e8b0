#include "xla_like/runtime/distributed/job_state.h"

#include "xla_like/core/status.h"

namespace xla_like::coordination {

absl::Status CannotStart(int task, const absl::Status& excuse) {
  return WithContext(excuse, "task ", task, " cannot start");
}

void JobState::Handle(Attendee& from, const Request& request) {
  if (from.dismissed) return;
  from.silent_beats = 0;
  if (!from.admitted) return Admit(from, request);
  const Waiter caller = {&from, request.id()};
  switch (request.action_case()) {
    case Request::ACTION_NOT_SET:
      return;
    case Request::kSet:
      return place_.Set(caller, request.set());
    case Request::kExpect:
      return place_.Expect(from, request.expect());
    case Request::kGet:
      return request.withdraw() ? place_.WithdrawGet(caller, request.get())
                                : place_.Get(caller, request.get());
    case Request::kBarrier:
      return request.withdraw() ? place_.WithdrawFromBarrier(caller, request.barrier())
                                : place_.Arrive(caller, request.barrier());
    case Request::kReportError:
      if (from.task != Attendee::kNoTask) {
        Lose(from.task,
             WithContext(Decode(request.report_error()), roster_[from.task].name, " failed"));
      }
      return caller.Answer({});
    case Request::kHeardFailure:
      being_told_.erase(&from);
      return;
    case Request::kOutliveFailures:
      from.outlives_failures = true;
      return caller.Answer({});
    case Request::kListTasks:
      return ListTasks(caller);
    case Request::kLeave:
      return Leave(from);
    case Request::kJoin:
      return caller.Answer(InvalidArgument("this task has joined already"));
  }
}

void JobState::Disconnect(Attendee& attendee) {
  admitted_.erase(&attendee);
  being_told_.erase(&attendee);
  place_.Forget(attendee);
  if (attendee.task == Attendee::kNoTask) return;
  Lose(attendee.task,
       absl::UnavailableError(roster_[attendee.task].name +
                              " died: its connection to the coordinator closed without a goodbye"));
}

void JobState::Beat() {
  for (Attendee* attendee : admitted_) {
    attendee->Tell(Response::HEARTBEAT);
    if (attendee->task == Attendee::kNoTask || ++attendee->silent_beats != kSilentBeats) continue;
    const absl::Status error =
        absl::UnavailableError(roster_[attendee->task].name + DescribeSilence(job_, kSilentBeats));
    // For the case that it resumes. Nobody waits for that.
    attendee->Tell(Response::DISMISSAL, error);
    Lose(attendee->task, error);
    being_told_.erase(attendee);
  }
  std::erase_if(being_told_, [](Attendee* refused) {
    return !refused->admitted && ++refused->silent_beats == kSilentBeats;
  });
  place_.WarnOfLongWaits(job_.heartbeat);
}

bool JobState::over() const {
  return all_told() && roster_.Count(TaskState::kPresent) == 0 &&
         (!failure_.ok() || roster_.Count(TaskState::kAbsent) == 0);
}

std::string JobState::DescribeRemaining() const {
  return roster_.Describe([&](int task) { return roster_[task].presence <= TaskState::kPresent; });
}

void JobState::Admit(Attendee& attendee, const Request& request) {
  if (!request.has_join()) return Dismiss(attendee, InvalidArgument("a task must join first"));
  if (request.join().observer()) {
    attendee.outlives_failures = true;
  } else {
    AdmitTask(attendee, request.join());
    if (attendee.dismissed) return;
  }
  attendee.admitted = true;
  admitted_.insert(&attendee);
  Waiter{&attendee, request.id()}.Answer({});
  if (!failure_.ok()) Notify(attendee);
}

void JobState::AdmitTask(Attendee& attendee, const Join& join) {
  const int task = join.task_id();
  // A script's next command may come before this coordinator has ended.
  if (roster_.Has(task) && roster_[task].presence == TaskState::kLeft) {
    return attendee.Tell(Response::COME_BACK);
  }
  if (const absl::Status stranger = roster_.CheckJob(join); !stranger.ok()) {
    return Dismiss(attendee, stranger);
  }
  if (join.round() > job_.round) {
    if (roster_.Has(task) && roster_[task].presence == TaskState::kAbsent) {
      roster_.Mark(task, TaskState::kLeft);
      place_.Reconsider();
    }
    return attendee.Tell(Response::COME_BACK);
  }
  absl::Status refusal = CannotStart(task, Decode(join.excuse()));
  if (refusal.ok()) refusal = refused_ ? failure_ : roster_.CheckFit(join);
  if (!refusal.ok()) {
    Dismiss(attendee, refusal);
    return RefuseJob(task, refusal);
  }
  attendee.task = task;
  roster_.Mark(task, TaskState::kPresent);
}

void JobState::RefuseJob(int task, const absl::Status& reason) {
  if (roster_.Count(TaskState::kAbsent) == 0) return;
  if (roster_.Has(task) && roster_[task].presence == TaskState::kAbsent) {
    roster_.Mark(task, TaskState::kFailed, reason);
  }
  if (!failure_.ok()) return;
  failure_ = reason;
  refused_ = true;
  for (Attendee* other : admitted_) Dismiss(*other, reason);
}

void JobState::Leave(Attendee& attendee) {
  Dismiss(attendee, {});
  place_.Forget(attendee);
  if (attendee.task == Attendee::kNoTask || !roster_[attendee.task].failure.ok()) return;
  roster_.Mark(attendee.task, TaskState::kLeft);
  place_.Reconsider();
}

void JobState::Lose(int task, const absl::Status& error) {
  if (roster_[task].presence != TaskState::kPresent || error.ok()) return;
  roster_.Mark(task, TaskState::kFailed, error);
  if (failure_.ok()) {
    failure_ = error;
    for (Attendee* attendee : admitted_) Notify(*attendee);
  }
  place_.Reconsider();
}

void JobState::Dismiss(Attendee& attendee, const absl::Status& status) {
  if (attendee.dismissed) return;
  attendee.Tell(Response::DISMISSAL, status);
  // Nobody waits for an observer.
  if (!attendee.admitted || attendee.task != Attendee::kNoTask) being_told_.insert(&attendee);
}

void JobState::Notify(Attendee& attendee) {
  if (attendee.dismissed || attendee.task == Attendee::kNoTask) return;
  attendee.Tell(Response::FAILURE, failure_);
  being_told_.insert(&attendee);
}

void JobState::ListTasks(Waiter caller) const {
  Response response;
  response.set_kind(Response::ANSWER);
  response.set_id(caller.id);
  for (int index = 0; index < roster_.size(); ++index) {
    Task& task = *response.add_tasks();
    task.set_name(roster_[index].name);
    task.set_presence(roster_[index].presence);
    Encode(roster_[index].failure, task.mutable_failure());
  }
  caller.attendee->Send(std::move(response));
}

}  // namespace xla_like::coordination
