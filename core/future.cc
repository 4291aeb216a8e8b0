#include "xla_like/core/future.h"

#include <atomic>
#include <mutex>
#include <vector>

#include "xla_like/core/doorbell.h"

namespace xla_like {

// Aligned, so that the states of two threads never share a cache line.
class alignas(128) FutureState {
 public:
  static constexpr uint32_t kResolved = 1;
  static constexpr uint32_t kHasCallbacks = 2;

  std::atomic<int> references = 0;
  std::atomic<uint32_t> flags = 0;
  absl::Status status;  // Written before kResolved is set.
  std::shared_ptr<ProgressSource> source;
  Doorbell resolution;
  std::mutex callbacks_mutex;
  std::vector<Future::Callback> callbacks;
  FutureState* next_spare = nullptr;
};

namespace {

// Plain data, so that a future which dies after the thread's destructors have run can still read
// it.
struct SpareStates {
  FutureState* first = nullptr;
  int room = 0;
};
thread_local SpareStates spares;

// Opens `spares` on a thread that creates promises, and empties it when the thread ends.
struct SpareStatesOwner {
  SpareStatesOwner() { spares.room = 256; }
  ~SpareStatesOwner() {
    while (spares.first != nullptr) delete std::exchange(spares.first, spares.first->next_spare);
    spares.room = 0;
  }
};

FutureState* TakeState() {
  if (spares.first == nullptr) {
    thread_local const SpareStatesOwner owner;
    return new FutureState;
  }
  ++spares.room;
  return std::exchange(spares.first, spares.first->next_spare);
}

void RecycleState(FutureState* state) {
  state->source.reset();
  if (spares.room == 0) {
    delete state;
    return;
  }
  state->flags.store(0, std::memory_order_relaxed);
  state->next_spare = std::exchange(spares.first, state);
  --spares.room;
}

}  // namespace

Future::Future(const Future& other) : state_(other.state_), status_(other.status_) {
  if (state_ != nullptr) state_->references.fetch_add(1, std::memory_order_relaxed);
}

void Future::Release() {
  if (state_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) RecycleState(state_);
}

bool Future::resolved() const {
  return state_ == nullptr || (state_->flags.load() & FutureState::kResolved) != 0;
}

// Here and below, a callback may destroy this future, so the work is done through a copy.
bool Future::PollState() const {
  if (resolved()) return true;
  const Future self = *this;
  if (self.state_->source != nullptr) self.state_->source->Poll();
  return self.resolved();
}

absl::Status Future::AwaitState() const {
  const Future self = *this;
  FutureState& state = *self.state_;
  if (!self.resolved() && state.source != nullptr) state.source->DriveUntilResolved(self);
  while (!self.resolved()) {
    const uint32_t ticket = state.resolution.TakeTicket();
    if (!self.resolved()) state.resolution.Sleep(ticket, std::chrono::hours(1));
    state.resolution.ReturnTicket();
  }
  return state.status;
}

void Future::OnReady(Callback callback) const {
  if (state_ == nullptr) return callback(status_);
  const Future self = *this;
  FutureState& state = *self.state_;
  std::unique_lock lock(state.callbacks_mutex);
  if ((state.flags.fetch_or(FutureState::kHasCallbacks) & FutureState::kResolved) != 0) {
    lock.unlock();
    return callback(state.status);
  }
  state.callbacks.push_back(std::move(callback));
  lock.unlock();
  if (state.source != nullptr) state.source->DriveInBackground();
}

absl::Status AwaitAll(std::span<const Future> futures) {
  absl::Status first_error;
  for (const Future& future : futures) first_error.Update(future.Await());
  return first_error;
}

Promise Promise::Create(std::shared_ptr<ProgressSource> source) {
  Promise promise;
  promise.future_.state_ = TakeState();
  promise.future_.state_->references.store(1, std::memory_order_relaxed);
  promise.future_.state_->source = std::move(source);
  return promise;
}

Promise& Promise::operator=(Promise&& other) noexcept {
  Promise replaced(std::move(*this));
  future_ = std::move(other.future_);
  return *this;
}

Promise::~Promise() {
  if (future_.state_ != nullptr) Set(absl::CancelledError("the work was abandoned"));
}

void Promise::Set(absl::Status status) {
  const Future future = std::move(future_);
  FutureState& state = *future.state_;
  state.status = std::move(status);
  const uint32_t flags = state.flags.fetch_or(FutureState::kResolved);
  state.resolution.Ring();
  if ((flags & FutureState::kHasCallbacks) == 0) return;

  std::vector<Future::Callback> callbacks;
  {
    const std::lock_guard lock(state.callbacks_mutex);
    callbacks.swap(state.callbacks);
  }
  for (const Future::Callback& callback : callbacks) callback(state.status);
}

}  // namespace xla_like
