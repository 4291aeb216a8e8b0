#include "xla_like/runtime/execution_queue.h"

#include <algorithm>
#include <utility>

#include "xla_like/core/status.h"
#include "xla_like/runtime/rank_executor.h"

namespace xla_like::runtime {
namespace {

using std::chrono_literals::operator""us;

// A wait that begins this soon after the issue leaves no time for other work.
constexpr auto kPrompt = 2us;
// One that is no later than this does not show that the caller has changed its habit.
constexpr auto kInterruption = 20us;
constexpr size_t kMostSpareJobs = 1024;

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
  // Without the excerpt of the other module's text.
  const absl::string_view headline = cause.message().substr(0, cause.message().find('\n'));
  failure_.Update(
      {cause.code(), absl::StrCat("an earlier execution on this device failed: ", headline)});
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

}  // namespace xla_like::runtime
