#include "xla_like/runtime/execution_queue.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "xla_like/core/status.h"
#include "xla_like/runtime/rank_executor.h"

namespace xla_like::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono_literals::operator""us;
using std::chrono_literals::operator""ms;

// A wait that begins this soon after the issue leaves no time for other work.
constexpr auto kPrompt = 2us;
// One that is no later than this does not show that the caller has changed its habit.
constexpr auto kInterruption = 20us;
// A worker that is not woken looks in this often, and takes what nobody has come for.
constexpr auto kTick = 1ms;
constexpr auto kUnclaimed = 100us;
// A thread stays awake this long for another that is about to hand over.
constexpr auto kLinger = 50us;
// A wait for a peer ends at the timeout by itself, with an error that names the peer.
constexpr auto kGrace = 100ms;
constexpr size_t kMostSpareJobs = 1024;

Deadline DeadlineOf(const ExecutionQueue::Call& call, Clock::time_point issued) {
  if (!call.timeout.has_value()) return std::nullopt;
  // An infinite timeout would overflow the clock.
  return issued + absl::ToChronoNanoseconds(std::clamp(*call.timeout, {}, absl::Hours(1'000'000)));
}

// When the timer steps in.
Clock::time_point AlarmFor(const ExecutionQueue::Call& call, Clock::time_point issued) {
  const Deadline deadline = DeadlineOf(call, issued);
  return deadline.has_value() ? *deadline + kGrace : Clock::time_point::max();
}

absl::Status TimedOut(const ExecutionQueue::Call& call, absl::string_view state) {
  return absl::DeadlineExceededError(absl::StrCat(
      "timed out after ", absl::FormatDuration(*call.timeout), ": the execution on device ",
      call.executor->device().value(), " was still ", state));
}

void Linger(std::unique_lock<std::mutex>& lock, const auto& is_over) {
  lock.unlock();
  const Clock::time_point end = Clock::now() + kLinger;
  while (!is_over() && Clock::now() < end) std::this_thread::yield();
  lock.lock();
}

}  // namespace

std::shared_ptr<ExecutionQueue> ExecutionQueue::Create() {
  const std::shared_ptr<ExecutionQueue> queue(new ExecutionQueue);
  return {queue.get(), [queue](ExecutionQueue*) { queue->Stop(); }};
}

absl::Status ExecutionQueue::Run(const Call& call) {
  const Clock::time_point issued = call.timeout ? Clock::now() : Clock::time_point();
  Lock lock(mutex_);
  XL_RETURN_IF_ERROR(Admit(call, issued));
  if (!is_free() || !jobs_.empty()) {
    const Future future = Add(call, issued, {}, /*is_checked=*/true);
    lock.unlock();
    return future.Await();
  }
  turn_ = std::this_thread::get_id();
  absl::Status status = Perform(lock, call, issued);
  turn_ = {};
  if (retiring_ > 0) finished_.notify_all();
  HandOver();
  return status;
}

Future ExecutionQueue::Enqueue(const Call& call, Extras extras) {
  const Clock::time_point issued = Clock::now();
  Lock lock(mutex_);
  absl::Status refusal = Start(worker_, &ExecutionQueue::Work);
  if (!refusal.ok()) call.executor->Abort(refusal);
  refusal.Update(Admit(call, issued));
  if (!refusal.ok()) {
    Jobs failed;
    FailFrom(jobs_.end(), refusal, failed);
    lock.unlock();
    if (extras.before_resolving) extras.before_resolving(refusal);
    return refusal;
  }
  if (extras.starts_now) policy_.NoteOtherUse();
  const bool wakes = policy_.wakes() || worker_parked_;
  Future future = Add(call, issued, std::move(extras), /*is_checked=*/false);
  last_issue_.store(issued, std::memory_order_relaxed);
  if (!wakes) return future;
  lock.unlock();
  worker_wanted_.notify_one();
  // The time that waking took is not the caller's.
  last_issue_.store(Clock::now(), std::memory_order_relaxed);
  return future;
}

bool ExecutionQueue::failed() {
  const Lock lock(mutex_);
  return !failure_.ok();
}

absl::Status ExecutionQueue::Admit(const Call& call, Clock::time_point issued) {
  absl::Status refusal = failure_;
  if (call.timeout.has_value()) {
    refusal.Update(Start(timer_, &ExecutionQueue::KeepTime));
    if (AlarmFor(call, issued) < alarm_) {
      alarm_ = AlarmFor(call, issued);
      timer_wanted_.notify_one();
    }
  }
  if (refusal.ok()) return refusal;
  call.executor->Abort(refusal);
  return call.executor->failure();
}

Future ExecutionQueue::Add(const Call& call, Clock::time_point issued, Extras extras,
                           bool is_checked) {
  if (spare_jobs_.empty()) spare_jobs_.emplace_back();
  Job& job = spare_jobs_.front();
  job.views.assign(call.arguments.begin(), call.arguments.end());
  job.views.insert(job.views.end(), call.results.begin(), call.results.end());
  job.buffers.assign(extras.arguments.begin(), extras.arguments.end());
  job.buffers.insert(job.buffers.end(), extras.results.begin(), extras.results.end());
  job.call = call;
  job.call.arguments = std::span(job.views).first(call.arguments.size());
  job.call.results = std::span(job.views).last(call.results.size());
  job.issued = issued;
  job.is_checked = is_checked;
  job.before_resolving = std::move(extras.before_resolving);
  job.promise = Promise::Create(shared_from_this());
  jobs_.splice(jobs_.end(), spare_jobs_, spare_jobs_.begin());
  issues_.store(issues_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  return job.promise.future();
}

absl::Status ExecutionQueue::Perform(Lock& lock, const Call& call, Clock::time_point issued) {
  running_ = &call;
  running_issued_ = issued;
  lock.unlock();
  absl::Status status = call.is_barrier ? call.executor->Barrier()
                                        : call.executor->Execute(call.arguments, call.results,
                                                                 DeadlineOf(call, issued));
  lock.lock();
  running_ = nullptr;
  return status;
}

void ExecutionQueue::RunFirst(Lock& lock) {
  Jobs finished;
  finished.splice(finished.end(), jobs_, jobs_.begin());
  Job& job = finished.front();
  const std::thread::id outer = std::exchange(turn_, std::this_thread::get_id());
  job.status = Perform(lock, job.call, job.issued);
  if (!job.status.ok() && !job.is_checked) FailFrom(jobs_.begin(), job.status, finished);
  Resolve(lock, finished);
  turn_ = outer;
}

void ExecutionQueue::FailFrom(Jobs::iterator first, const absl::Status& cause, Jobs& failed) {
  failure_.Update(WithContext(cause, "an earlier execution on this device failed"));
  for (auto job = first; job != jobs_.end(); ++job) {
    job->call.executor->Abort(failure_);
    job->status = job->call.executor->failure();
  }
  failed.splice(failed.end(), jobs_, first, jobs_.end());
}

void ExecutionQueue::Resolve(Lock& lock, Jobs& finished) {
  lock.unlock();
  for (Job& job : finished) {
    job.buffers.clear();
    if (job.before_resolving) std::exchange(job.before_resolving, nullptr)(job.status);
    job.promise.Set(job.status);
  }
  lock.lock();
  if (spare_jobs_.size() < kMostSpareJobs) spare_jobs_.splice(spare_jobs_.begin(), finished);
  if (retiring_ > 0 || std::ranges::any_of(awaited_, &Future::resolved)) finished_.notify_all();
}

void ExecutionQueue::Cancel(Lock& lock, RankExecutor& executor, const absl::Status& reason) {
  executor.Abort(reason);
  const auto first =
      std::ranges::find(jobs_, &executor, [](const Job& job) { return job.call.executor; });
  if (first == jobs_.end()) return;
  Jobs failed;
  FailFrom(first, executor.failure(), failed);
  Resolve(lock, failed);
}

void ExecutionQueue::Abort(RankExecutor& executor, const absl::Status& reason) {
  // A callback may destroy the executable, and with it the caller's hold on the queue.
  const std::shared_ptr<ExecutionQueue> self = shared_from_this();
  Lock lock(mutex_);
  Cancel(lock, executor, reason);
}

void ExecutionQueue::Adopt(RankExecutor& executor) {
  const Lock lock(mutex_);
  executors_.push_back(&executor);
  if (!failure_.ok()) executor.Abort(failure_);
}

void ExecutionQueue::AbortAll(const absl::Status& reason) {
  Lock lock(mutex_);
  failure_.Update(reason);
  for (RankExecutor* executor : executors_) executor->Abort(reason);
  Jobs failed;
  FailFrom(jobs_.begin(), reason, failed);
  Resolve(lock, failed);
}

void ExecutionQueue::Retire(RankExecutor& executor) {
  Lock lock(mutex_);
  std::erase(executors_, &executor);
  const auto is_running = [&] { return running_ != nullptr && running_->executor == &executor; };
  if (is_running() ||
      std::ranges::any_of(jobs_, [&](const Job& job) { return job.call.executor == &executor; })) {
    Cancel(lock, executor, absl::CancelledError("the loaded executable was destroyed"));
  }
  ++retiring_;
  finished_.wait(lock, [&] { return !is_running(); });
  --retiring_;
}

void ExecutionQueue::HandOver() {
  if (jobs_.empty() || !is_free()) return;
  if (!awaited_.empty()) finished_.notify_all();
  if (policy_.wakes() || worker_parked_) worker_wanted_.notify_one();
}

void ExecutionQueue::DriveInBackground() {
  const Lock lock(mutex_);
  policy_.NoteOtherUse();
  HandOver();
}

void ExecutionQueue::DriveUntilResolved(const Future& future) {
  const Clock::time_point now = Clock::now();
  Lock lock(mutex_);
  const Clock::duration delay = now - last_issue_.load(std::memory_order_relaxed);
  delay < (policy_.wakes() ? kPrompt : kInterruption) ? policy_.NotePromptWait()
                                                      : policy_.NoteOtherUse();
  const bool has_turn = turn_ == std::this_thread::get_id();
  if (has_turn && running_ != nullptr && !jobs_.empty()) {
    Cancel(lock, *jobs_.front().call.executor,
           absl::FailedPreconditionError("a custom call waited for its own device"));
  }
  for (bool lingered = false; !future.resolved();) {
    if (!jobs_.empty() && running_ == nullptr && (is_free() || has_turn)) {
      RunFirst(lock);
    } else if (!std::exchange(lingered, true)) {
      Linger(lock, [&] { return future.resolved(); });
    } else {
      const auto entry = awaited_.insert(awaited_.end(), &future);
      finished_.wait(lock);
      awaited_.erase(entry);
    }
  }
  HandOver();
}

absl::Status ExecutionQueue::Start(std::thread& thread, void (ExecutionQueue::*loop)(Lock&)) try {
  if (thread.joinable()) return absl::OkStatus();
  thread = std::thread([self = shared_from_this(), loop] {
    Lock lock(self->mutex_);
    while (!self->stopping_) (*self.*loop)(lock);
  });
  return absl::OkStatus();
} catch (const std::system_error& error) {
  return absl::ResourceExhaustedError(absl::StrCat("cannot start a thread: ", error.what()));
}

void ExecutionQueue::Work(Lock& lock) {
  const uint64_t seen = issues_;
  const auto can_start = [&] { return is_free() && !jobs_.empty(); };
  if (can_start() && (policy_.wakes() || Clock::now() - jobs_.front().issued > kUnclaimed)) {
    if (!policy_.wakes()) policy_.NoteOtherUse();
    RunFirst(lock);
    const uint64_t issued = issues_;
    if (jobs_.empty() && policy_.wakes()) Linger(lock, [&] { return issues_ != issued; });
    return;
  }
  worker_wanted_.wait_for(lock, kTick);
  if (issues_ != seen || can_start() || stopping_) return;
  worker_parked_ = true;
  worker_wanted_.wait(lock);
  worker_parked_ = false;
}

void ExecutionQueue::KeepTime(Lock& lock) {
  const Clock::time_point now = Clock::now();
  if (now < alarm_) {
    alarm_ == Clock::time_point::max()
        ? timer_wanted_.wait(lock)
        : void(timer_wanted_.wait_until(lock, Clock::time_point(alarm_)));
    return;
  }
  Clock::time_point next = Clock::time_point::max();
  const auto is_overdue = [&](const Call& call, Clock::time_point issued) {
    const Clock::time_point alarm = AlarmFor(call, issued);
    if (alarm > now) next = std::min(next, alarm);
    return alarm <= now;
  };
  if (running_ != nullptr && is_overdue(*running_, running_issued_)) {
    running_->executor->Abort(TimedOut(*running_, "running"));
  }
  for (const Job& job : jobs_) {
    if (!is_overdue(job.call, job.issued)) continue;
    return Cancel(lock, *job.call.executor, TimedOut(job.call, "waiting for an earlier one"));
  }
  alarm_ = next;
}

void ExecutionQueue::Stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  worker_wanted_.notify_one();
  timer_wanted_.notify_one();
  for (std::thread* thread : {&worker_, &timer_}) {
    // A callback may have destroyed the last executable.
    if (thread->get_id() == std::this_thread::get_id()) thread->detach();
    if (thread->joinable()) thread->join();
  }
}

}  // namespace xla_like::runtime
