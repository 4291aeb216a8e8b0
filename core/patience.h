// Paces a loop that polls something which can wake nobody, such as a GPU.

#ifndef XLA_LIKE_CORE_PATIENCE_H_
#define XLA_LIKE_CORE_PATIENCE_H_

#include <algorithm>
#include <chrono>
#include <thread>

namespace xla_like {

// Spins at first, and then sleeps for a small fraction of the time that it has waited so far.
class Patience {
 public:
  void Pause() const {
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start_;
    if (waited < kSpin) return;
    if (waited < kYield) return std::this_thread::yield();
    std::this_thread::sleep_for(std::min(waited / 200, kLongestSleep));
  }

 private:
  static constexpr std::chrono::microseconds kSpin{50};
  static constexpr std::chrono::milliseconds kYield{10};
  static constexpr std::chrono::nanoseconds kLongestSleep = std::chrono::milliseconds(1);

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_PATIENCE_H_
