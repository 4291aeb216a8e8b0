// The threads that issue one device's operations, in any clique.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_ISSUERS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_ISSUERS_H_

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "xla_like/backends/cpu/collectives/cache_lines.h"
#include "xla_like/core/communicator.h"
#include "xla_like/core/thread_waits.h"

namespace xla_like::flight {

// Thread-safe.
class alignas(kApart) Issuers {
 public:
  using Thread = std::shared_ptr<ThreadWaits>;
  using WhoseTurn = Communicator::WhoseTurn;

  // Sorts the operations of several cliques for showing. Racing threads may get the same number,
  // which is cheaper than a locked instruction on every call.
  uint64_t NextOrder() {
    const uint64_t order = order_.load(std::memory_order_relaxed) + 1;
    order_.store(order, std::memory_order_relaxed);
    return order;
  }

  void Add(const Thread& thread) {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(threads_, thread) == 0) threads_.push_back(thread);
  }

  void AddTurns(std::weak_ptr<const WhoseTurn> whose_turn) {
    const std::lock_guard lock(mutex_);
    turns_.push_back(std::move(whose_turn));
  }

  // Those that have not ended, and are not waiting for their turn.
  std::vector<Thread> Living() {
    const std::lock_guard lock(mutex_);
    std::erase_if(threads_, [](const Thread& thread) { return thread->Read().ended; });
    std::erase_if(turns_, [](const auto& turns) { return turns.expired(); });
    std::vector<Thread> living = threads_;
    for (const std::weak_ptr<const WhoseTurn>& turns : turns_) {
      const std::shared_ptr<const WhoseTurn> whose_turn = turns.lock();
      const Thread thread = whose_turn != nullptr ? (*whose_turn)() : nullptr;
      if (thread == nullptr || std::ranges::count(living, thread) != 0) continue;
      if (!thread->Read().ended) living.push_back(thread);
    }
    return living;
  }

 private:
  std::atomic<uint64_t> order_ = 0;
  std::mutex mutex_;
  std::vector<Thread> threads_;
  std::vector<std::weak_ptr<const WhoseTurn>> turns_;
};

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_ISSUERS_H_
