// The flow of frames between this rank and one peer, over a connection that can only copy a range
// of the sender's memory to the same range of the receiver's, and count what has arrived.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_GLOO_FRAME_SLOTS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_GLOO_FRAME_SLOTS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "absl/strings/string_view.h"
#include "xla_like/backends/cpu/collectives/network/link.h"

namespace xla_like::network {

// Each channel has a few slots, laid out alike on both sides. A sender fills a slot only when it
// knows it to be free, so a frame leaves at once and its arrival can do no harm. It takes the
// lowest, which is the likeliest to be cached. Every frame says how many of the peer's have been
// released; when half the slots are unreported, an empty control message does.
class FrameSlots {
 public:
  static constexpr int64_t kMaxControlBytes = 3968;
  // For each channel.
  static constexpr int kSlots = 8;

  // Starts the copy of a range of `outgoing` to the peer's `incoming`. Copies arrive in order.
  using Put = std::function<void(int64_t offset, int64_t bytes)>;

  // The size of `outgoing` and of `incoming`, for a `frame_bytes` that is a multiple of 64.
  static int64_t MemoryBytes(int64_t frame_bytes);

  // The memory is zeroed, and aligned to a cache line.
  FrameSlots(int64_t frame_bytes, std::byte* outgoing, std::byte* incoming, Put put);

  // As in Link, and from one thread at a time.
  std::byte* Reserve(Channel channel);
  void Send(Channel channel, int64_t bytes);
  std::span<const std::byte> Peek(Channel channel) const;
  void Release(Channel channel);

  // From any thread. A connection can carry at most 8 messages in its life.
  void SendControl(absl::string_view message);

  // Takes in the next frame, and returns its control message, which is empty for most frames.
  // Nothing is returned if the frame is not whole. Call it from one thread,
  // once for each completed copy, and once the connection has closed until it returns nothing.
  std::optional<std::string> Accept();

 private:
  static constexpr int kControl = kNumChannels;

  struct Envelope;
  struct Area {
    int64_t Offset(int64_t slot) const { return start + slot * slot_bytes; }

    int64_t start = 0;
    int64_t slot_bytes = 0;
  };
  using Layout = std::array<Area, kNumChannels + 1>;

  // Counts of frames, and the slots of the latest kSlots of them.
  struct Flow {
    bool reserved = false;
    std::array<int, kSlots> outgoing_slots = {};
    std::array<int, kSlots> incoming_slots = {};
    uint64_t sent = 0;
    std::atomic<uint64_t> released_by_peer = 0;
    std::atomic<uint64_t> arrived = 0;
    std::atomic<uint64_t> released = 0;
    std::atomic<uint64_t> reported = 0;  // What the peer has been told of `released`.
  };

  static Layout LayOut(int64_t frame_bytes);
  // Needs `send_mutex_`.
  void Transmit(int64_t offset, int64_t bytes);
  // Null unless the slot holds the whole of the next frame.
  const Envelope* IfNext(int area, int64_t slot) const;
  void CountArrival(const Envelope& envelope);

  const Layout areas_;
  std::byte* const outgoing_;
  std::byte* const incoming_;
  const Put put_;
  std::array<Flow, kNumChannels> flows_;
  std::mutex send_mutex_;
  uint64_t controls_sent_ = 0;
  uint64_t total_sent_ = 0;
  uint64_t controls_arrived_ = 0;
  uint64_t total_arrived_ = 0;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_GLOO_FRAME_SLOTS_H_
