#include "xla_like/runtime/pending_set.h"

#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "xla_like/core/thread_waits.h"

namespace xla_like::runtime {
namespace {

constexpr int kAll = std::numeric_limits<int>::max();
// Counted in polls and not in time, because a poll that takes long is moving data.
constexpr int kPollsBeforeYielding = 32;
constexpr int kPollsBeforeSleeping = 1024;

}  // namespace

PendingSet::~PendingSet() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return callbacks_run_ == callbacks_registered_; });
}

void PendingSet::Add(Pending& operation, Future future) {
  one_queue_ =
      empty() || (one_queue_ && operation.queue != nullptr && operation.queue == first_->queue);
  num_collectives_ += operation.queue != nullptr ? 1 : 0;
  operation.future = std::move(future);
  operation.next = nullptr;
  operation.watched = false;
  *end_ = &operation;
  end_ = &operation.next;
}

Pending& PendingSet::Unlink(Pending** link) {
  Pending& operation = **link;
  num_collectives_ -= operation.queue != nullptr ? 1 : 0;
  *link = operation.next;
  if (operation.next == nullptr) end_ = link;
  return operation;
}

Pending* PendingSet::TakeFinished(int limit) {
  for (Pending** link = &first_; *link != nullptr && limit-- > 0; link = &(*link)->next) {
    if ((*link)->future.IsReady()) return &Unlink(link);
    if (one_queue_) break;
  }
  return nullptr;
}

Pending& PendingSet::WaitForAny() {
  if (one_queue_ || first_->next == nullptr) {
    first_->future.Await().IgnoreError();
    return Unlink(&first_);
  }
  for (int polls = 0; polls < kPollsBeforeSleeping; ++polls) {
    if (Pending* finished = TakeFinished(kAll)) return *finished;
    if (polls >= kPollsBeforeYielding) std::this_thread::yield();
  }
  return SleepUntilAny();
}

Pending& PendingSet::SleepUntilAny() {
  thread_local std::vector<Future> futures;
  const absl::Cleanup release_futures = [] { futures.clear(); };
  for (Pending* operation = first_; operation != nullptr; operation = operation->next) {
    futures.push_back(operation->future);
    if (std::exchange(operation->watched, true)) continue;
    ++callbacks_registered_;
    operation->future.OnReady([this](const absl::Status&) {
      const std::lock_guard lock(mutex_);
      ++callbacks_run_;
      changed_.notify_one();
    });
  }
  const ScopedWait blocked(futures);
  while (true) {
    std::unique_lock lock(mutex_);
    const int64_t seen = callbacks_run_;
    lock.unlock();  // A poll may run callbacks.
    if (Pending* finished = TakeFinished(kAll)) return *finished;
    lock.lock();
    changed_.wait(lock, [&] { return callbacks_run_ != seen; });
  }
}

}  // namespace xla_like::runtime
