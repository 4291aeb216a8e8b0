// The memory through which the ranks of one host pass frames. They are numbered from 0 here.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_MEMORY_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_MEMORY_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/backends/cpu/collectives/shm/os_handles.h"
#include "xla_like/core/schedules/problem.h"

namespace xla_like::hierarchy {

// All its structures start out as zeros.
class HostMemory {
 public:
  static constexpr int kSlots = schedules::kFramesInFlight;

  // The frames from one rank to another. Each end writes a cache line of its own.
  struct Queues {
    alignas(kCacheLineBytes) std::array<std::atomic<uint32_t>, network::kNumChannels> sent;
    std::array<std::array<uint32_t, kSlots>, network::kNumChannels> bytes;
    alignas(kCacheLineBytes) std::array<std::atomic<uint32_t>, network::kNumChannels> released;
  };

  struct alignas(kApart) RankState {
    enum Stage : uint32_t { kConnecting, kPresent, kLeft, kFailed };

    std::atomic<Stage> stage;
    std::atomic<uint32_t> sleepers;
    std::atomic<bool> rung;     // Its bell has been rung, and it has not noticed yet.
    std::array<char, 40> bell;  // A socket's name, set before it is present.
  };

  // The first reason that any of the ranks gave for failing.
  struct alignas(kApart) Failure {
    std::atomic<bool> claimed;
    std::atomic<bool> written;
    absl::StatusCode code;
    std::array<char, 8192> message;
  };

  static absl::StatusOr<Descriptor> CreateFile(int num_ranks, int64_t frame_bytes);
  static absl::StatusOr<std::shared_ptr<HostMemory>> Map(Descriptor file, int num_ranks,
                                                         int64_t frame_bytes);
  HostMemory(int num_ranks, int64_t frame_bytes);

  Failure& failure() const { return *At<Failure>(0); }
  RankState& rank(int index) const { return At<RankState>(sizeof(Failure))[index]; }
  Queues& queues(int from, int to) const { return At<Queues>(queues_at_)[from * num_ranks_ + to]; }
  std::byte* Slot(int from, int to, network::Channel channel, uint32_t number) const {
    return At<std::byte>(SlotAt(from, to, channel, number));
  }

  // A slot has no pages until this, so only the pairs that talk cost memory.
  absl::Status BackSlot(int from, int to, network::Channel channel, uint32_t number) const;

 private:
  template <typename T>
  T* At(int64_t offset) const {
    return reinterpret_cast<T*>(mapping_.get() + offset);
  }
  int64_t SlotBytes(network::Channel channel) const {
    return channel == network::Channel::kNotices ? network::Link::kNoticeBytes : frame_bytes_;
  }
  int64_t SlotAt(int from, int to, network::Channel channel, uint32_t number) const {
    return slots_at_ + (int64_t{from} * num_ranks_ + to) * pair_bytes_ +
           static_cast<int>(channel) * frame_bytes_ * kSlots + number % kSlots * SlotBytes(channel);
  }
  int64_t file_bytes() const { return SlotAt(num_ranks_, 0, {}, 0); }

  const int num_ranks_;
  const int64_t frame_bytes_;
  const int64_t queues_at_;
  const int64_t slots_at_;
  const int64_t pair_bytes_;
  Descriptor file_;
  shm::Mapping mapping_;
};

}  // namespace xla_like::hierarchy

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_MEMORY_H_
