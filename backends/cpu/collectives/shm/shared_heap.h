// The memory that a process lets its peers use in place.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHARED_HEAP_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHARED_HEAP_H_

#include <sys/types.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "xla_like/backends/cpu/collectives/shm/os_handles.h"
#include "xla_like/core/buffer_view.h"

namespace xla_like::shm {

// All allocations are ranges of one sparse memory file. Peers get its descriptor once, when they
// connect, and from then on an offset names any buffer. Thread-safe.
class SharedHeap : public std::enable_shared_from_this<SharedHeap> {
 public:
  static absl::StatusOr<std::shared_ptr<SharedHeap>> Create();
  explicit SharedHeap(Descriptor file);

  const Descriptor& file() const { return file_; }

  absl::StatusOr<Buffer> Allocate(int64_t bytes);

  // The offset in the file, if `view` lies within one allocation that is still shared.
  std::optional<int64_t> OffsetOf(const BufferView& view);

  // Makes the pages of `view` private, keeping their contents and their address. A peer that still
  // writes to it reaches only the old pages, which are never given out again. The whole allocation
  // stops counting as shared. False if the kernel refuses.
  bool Detach(const BufferView& view);
  bool any_detached() const { return any_detached_.load(); }

 private:
  struct Allocation {
    int64_t offset;
    int64_t bytes;
    std::vector<bool> private_pages;  // Empty while all are shared.

    bool detached() const { return !private_pages.empty(); }
  };
  using Allocations = std::map<std::byte*, Allocation>;

  // These three need the mutex.
  Allocations::iterator Find(const BufferView& view);
  int64_t TakeRange(int64_t bytes);
  void ReturnRange(int64_t offset, int64_t bytes);

  bool MakePrivate(std::byte* address, int64_t offset, int64_t bytes) const;
  void Free(std::byte* address);

  const Descriptor file_;
  const pid_t owner_;
  std::atomic<bool> any_detached_ = false;
  std::mutex mutex_;
  Allocations allocations_;
  std::map<int64_t, int64_t> free_ranges_;  // From begin to end.
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHARED_HEAP_H_
