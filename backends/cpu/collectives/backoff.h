// What a blocked thread does before it sleeps: spin briefly, then yield.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BACKOFF_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BACKOFF_H_

#include <chrono>
#include <thread>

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
    if (attempts_++ < untimed) return true;
    const Clock::time_point now = Clock::now();
    if (attempts_ == untimed + 1) start_ = now;
    if (now - start_ < policy_.spin) return true;
    if (now - start_ >= policy_.spin + policy_.yield || now < no_yields_until_) return false;
    std::this_thread::yield();
    // A yield to unrelated work lasts for that work's whole time slice, whereas a sleeper gets the
    // core back as soon as it is woken.
    if (Clock::now() - now > kLongYield) no_yields_until_ = now + kRestFromYields;
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kUntimedSpins = 64;
  static constexpr std::chrono::microseconds kLongYield{700};
  static constexpr std::chrono::milliseconds kRestFromYields{20};
  static inline thread_local Clock::time_point no_yields_until_;

  WaitPolicy policy_;
  int64_t attempts_ = 0;
  Clock::time_point start_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BACKOFF_H_
