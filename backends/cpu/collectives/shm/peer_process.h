// Another process on this host: its heap, and whether it lives.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PEER_PROCESS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PEER_PROCESS_H_

#include <atomic>
#include <deque>
#include <mutex>

#include "xla_like/backends/cpu/collectives/shm/os_handles.h"

namespace xla_like::shm {

// Shared by all the communicators that have the process as a peer. Thread-safe.
class PeerProcess {
 public:
  PeerProcess(Descriptor heap, Descriptor pidfd)
      : heap_(std::move(heap)), pidfd_(std::move(pidfd)) {}

  const Descriptor& heap() const { return heap_; }
  const Descriptor& pidfd() const { return pidfd_; }

  bool HasExited() const;

  // Where a range of the heap is mapped here. The address lasts as long as this object.
  absl::StatusOr<std::byte*> Map(int64_t offset, int64_t bytes);

 private:
  // A mapping of the heap from its start. Each is at least twice as large as the one before.
  struct Window {
    Mapping mapping;
    int64_t bytes;
  };

  const Descriptor heap_;
  const Descriptor pidfd_;
  std::mutex mutex_;
  std::deque<Window> windows_;
  std::atomic<const Window*> largest_ = nullptr;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PEER_PROCESS_H_
