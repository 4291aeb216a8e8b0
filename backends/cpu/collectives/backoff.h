// What a blocked thread does before it sleeps: spin briefly, then yield.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BACKOFF_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BACKOFF_H_

#include <algorithm>
#include <chrono>
#include <thread>

#include "xla_like/backends/cpu/collectives/cache_lines.h"
#include "xla_like/backends/cpu/collectives/transport.h"

namespace xla_like {

class Backoff {
 public:
  explicit Backoff(const WaitPolicy& policy) : policy_(policy) {}

  // Starts over, after progress.
  void Reset() { attempts_ = 0; }

  // Passes a little time, or returns false if the thread should sleep instead.
  bool Pause() {
    // Most waits end before the clock is worth reading.
    const int untimed = policy_.spin.count() > 0 ? kUntimedSpins : 0;
    if (untimed > 0) PauseSpinning();
    if (attempts_++ < untimed) return true;
    const Clock::time_point now = Clock::now();
    if (attempts_ == untimed + 1) start_ = now;
    if (now - start_ < policy_.spin) return true;
    if (now - start_ >= policy_.spin + policy_.yield) return false;
    if (sleeps_owed_ > 0) {
      --sleeps_owed_;
      return false;
    }
    std::this_thread::yield();
    // A yield to unrelated work lasts for that work's whole time slice, whereas a sleeper gets the
    // core back as soon as it is woken. So the more often that happens, the longer we only sleep.
    const bool lost_core = Clock::now() - now > kLongYield;
    penalty_ = lost_core ? std::min(2 * penalty_ + 1, kMostSleepsOwed) : penalty_ * 7 / 8;
    if (lost_core) sleeps_owed_ = penalty_;
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kUntimedSpins = 16;
  static constexpr std::chrono::microseconds kLongYield{700};
  static constexpr int kMostSleepsOwed = 255;
  static inline thread_local int penalty_ = 0;
  static inline thread_local int sleeps_owed_ = 0;

  WaitPolicy policy_;
  int64_t attempts_ = 0;
  Clock::time_point start_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BACKOFF_H_
