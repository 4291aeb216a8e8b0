// Lets threads sleep until something changes, at almost no cost to the changer while none does.

#ifndef XLA_LIKE_CORE_DOORBELL_H_
#define XLA_LIKE_CORE_DOORBELL_H_

#include <atomic>
#include <chrono>
#include <cstdint>

namespace xla_like {

// A sleeper takes a ticket, checks its condition, sleeps if it is false, and returns the ticket. A
// changer makes the condition true, with a sequentially consistent store or under a mutex that the
// check takes too, and then rings. Zeroed memory is a valid doorbell, also between processes.
class Doorbell {
 public:
  uint32_t TakeTicket() {
    sleepers_.fetch_add(1);
    return rings_.load();
  }
  // Returns at once if the bell has rung since the ticket was taken. It may also return early.
  void Sleep(uint32_t ticket, std::chrono::nanoseconds limit);
  void ReturnTicket() { sleepers_.fetch_sub(1); }

  void Ring() {
    if (sleepers_.load() != 0) WakeSleepers();
  }

 private:
  void WakeSleepers();

  std::atomic<uint32_t> rings_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_DOORBELL_H_
