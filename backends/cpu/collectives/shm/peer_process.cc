#include "xla_like/backends/cpu/collectives/shm/peer_process.h"

#include <poll.h>

#include <algorithm>
#include <bit>

#include "xla_like/core/status.h"

namespace xla_like::shm {

bool PeerProcess::HasExited() const {
  pollfd request = {.fd = pidfd_.get(), .events = POLLIN};
  return poll(&request, 1, 0) > 0;
}

absl::StatusOr<std::byte*> PeerProcess::Map(int64_t offset, int64_t bytes) {
  const Window* window = largest_.load(std::memory_order_acquire);
  if (window == nullptr || window->bytes < offset + bytes) [[unlikely]] {
    const std::lock_guard lock(mutex_);
    if (windows_.empty() || windows_.back().bytes < offset + bytes) {
      const int64_t size = std::bit_ceil<uint64_t>(std::max(offset + bytes, 8 * kHugePageBytes));
      XL_ASSIGN_OR_RETURN(Mapping mapping, MapShared(heap_, 0, size));
      largest_ = &windows_.emplace_back(Window{std::move(mapping), size});
    }
    window = &windows_.back();
  }
  return window->mapping.get() + offset;
}

}  // namespace xla_like::shm
