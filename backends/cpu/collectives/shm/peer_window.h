// The buffer that a rank has opened to its peers' own code, and its way into theirs.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PEER_WINDOW_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PEER_WINDOW_H_

#include <mutex>
#include <optional>
#include <utility>

#include "xla_like/backends/cpu/collectives/shm/member.h"
#include "xla_like/core/peer_memory.h"

namespace xla_like::shm {

class PeerWindow final : public PeerMemory {
 public:
  explicit PeerWindow(Member& member) : member_(member) {}

  std::optional<int64_t> Open(const BufferView& buffer) override {
    const std::optional<int64_t> location = member_.LocationToWrite(buffer);
    const std::lock_guard lock(mutex_);
    if (location.has_value()) open_ = buffer;
    return location;
  }

  std::optional<int64_t> Show(const BufferView& buffer) const override {
    return member_.LocationToRead(buffer);
  }

  absl::Status Close() override {
    const std::lock_guard lock(mutex_);
    const std::optional<BufferView> closed = std::exchange(open_, std::nullopt);
    return closed.has_value() ? member_.CheckStillShared(*closed) : absl::OkStatus();
  }

  absl::StatusOr<std::byte*> Map(int rank, int64_t location, int64_t bytes) override {
    return member_.Map(rank, location, bytes);
  }

  absl::Status Access(absl::FunctionRef<void()> work) override {
    return member_.InPeerMemory(work) ? absl::OkStatus() : member_.published_failure();
  }

  // Member::RecallMemory for the open buffer. Any thread may call it.
  void Recall() {
    const std::lock_guard lock(mutex_);
    if (open_.has_value()) member_.RecallMemory(&*open_);
  }

 private:
  Member& member_;
  std::mutex mutex_;
  std::optional<BufferView> open_;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PEER_WINDOW_H_
