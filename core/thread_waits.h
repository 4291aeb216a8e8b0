// Which futures each thread is blocked on, so that a backend can tell a deadlock from a delay.

#ifndef XLA_LIKE_CORE_THREAD_WAITS_H_
#define XLA_LIKE_CORE_THREAD_WAITS_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "xla_like/core/future.h"

namespace xla_like {

// One for each thread, which it may outlive. Thread-safe.
class ThreadWaits {
 public:
  static const std::shared_ptr<ThreadWaits>& OfThisThread();

  struct State {
    bool ended = false;
    // Differs from one ScopedWait to the next.
    uint64_t episode = 0;
    // Future::identity of each future that would unblock the thread. Empty if it is not blocked.
    std::vector<const void*> awaited;
  };
  State Read() const;

 private:
  friend class ScopedWait;
  struct Owner;

  mutable std::mutex mutex_;
  bool ended_ = false;
  uint64_t episode_ = 0;
  std::span<const Future> awaited_;
};

// Declares that this thread does nothing until one of `futures` resolves. They must outlive it.
class ScopedWait {
 public:
  explicit ScopedWait(std::span<const Future> futures);
  ScopedWait(const ScopedWait&) = delete;
  ScopedWait& operator=(const ScopedWait&) = delete;
  ~ScopedWait();

 private:
  const std::shared_ptr<ThreadWaits> thread_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_THREAD_WAITS_H_
