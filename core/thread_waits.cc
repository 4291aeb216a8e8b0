#include "xla_like/core/thread_waits.h"

namespace xla_like {
namespace {

// Plain data, so that it can be read after the thread's destructors have run.
thread_local bool thread_has_ended = false;

}  // namespace

struct ThreadWaits::Owner {
  ~Owner() {
    thread_has_ended = true;
    const std::lock_guard lock(waits->mutex_);
    waits->ended_ = true;
  }

  const std::shared_ptr<ThreadWaits> waits = std::make_shared<ThreadWaits>();
};

const std::shared_ptr<ThreadWaits>& ThreadWaits::OfThisThread() {
  if (thread_has_ended) {
    // Shared by whatever still communicates from a destructor. It never counts as blocked.
    static const auto* const kStandIn = new std::shared_ptr(std::make_shared<ThreadWaits>());
    return *kStandIn;
  }
  thread_local const Owner owner;
  return owner.waits;
}

ThreadWaits::State ThreadWaits::Read() const {
  const std::lock_guard lock(mutex_);
  State state = {.ended = ended_, .episode = episode_};
  for (const Future& future : awaited_) state.awaited.push_back(future.identity());
  return state;
}

ScopedWait::ScopedWait(std::span<const Future> futures) : thread_(ThreadWaits::OfThisThread()) {
  if (thread_has_ended) return;
  const std::lock_guard lock(thread_->mutex_);
  ++thread_->episode_;
  thread_->awaited_ = futures;
}

ScopedWait::~ScopedWait() {
  const std::lock_guard lock(thread_->mutex_);
  thread_->awaited_ = {};
}

}  // namespace xla_like
