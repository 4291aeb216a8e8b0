// What a network must provide for schedules to run over it.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/transport.h"

namespace xla_like::network {

// A channel delivers frames in order, and a full one holds up no other.
enum class Channel : uint8_t { kCollectives, kMessages, kNotices };
inline constexpr int kNumChannels = 3;

// One rank's connections to all the ranks of a clique, itself included. A link owns the memory of
// its frames, and keeps no pointer to a caller's. Only Sleep and Fail wait. Threading is as for
// Transport. Destruction without Fail is a clean departure, which delivers all that was sent.
class Link {
 public:
  // What a frame on Channel::kNotices can hold.
  static constexpr int64_t kNoticeBytes = 128;

  virtual ~Link() = default;

  // What a frame on the other channels can hold. It is the same on every rank.
  virtual int64_t frame_bytes() const = 0;

  // The memory of the next frame to `peer`, the same until Send, aligned to a cache line. It is
  // null only if kFramesInFlight or more have not been released by the peer, or word of that is
  // under way.
  virtual std::byte* Reserve(int peer, Channel channel) = 0;
  virtual void Send(int peer, Channel channel, int64_t bytes) = 0;

  // The oldest frame from `peer`, the same until Release; empty if there is none.
  virtual std::span<const std::byte> Peek(int peer, Channel channel) = 0;
  virtual void Release(int peer, Channel channel) = 0;

  // Peek for a caller that is not waiting for `peer`: it neither reads nor connects. Only the first
  // kNoticeBytes of the frame need be there.
  virtual std::span<const std::byte> Glance(int peer, Channel channel) {
    return Peek(peer, channel);
  }

  // Whether the next three methods save a copy.
  virtual bool MovesDirectly(int /*peer*/) const { return false; }
  // Peek, but only the first kNoticeBytes of the frame need be there.
  virtual std::span<const std::byte> PeekHead(int peer, Channel channel) {
    return Peek(peer, channel);
  }
  // Moves that frame, from `offset` on, to `to`. Call it again until it returns true, and then
  // Release.
  virtual bool ReceiveInto(int peer, Channel channel, int64_t offset, std::byte* to) {
    std::ranges::copy(Peek(peer, channel).subspan(offset), to);
    return true;
  }
  // Sends `bytes` of the reserved memory and then `tail`, as one frame.
  virtual void SendFrom(int peer, Channel channel, int64_t bytes, std::span<const std::byte> tail) {
    std::ranges::copy(tail, Reserve(peer, channel) + bytes);
    Send(peer, channel, bytes + tail.size());
  }

  // An operation has finished, so what it sent must leave without further calls.
  virtual void Rest() {}

  // Whether `peer` has departed cleanly. If so, all its frames have arrived.
  virtual bool HasLeft(int peer) const = 0;

  // The first error that a peer passed to Fail, or one that names a dead peer. Cheap if none.
  virtual absl::Status failure() const = 0;
  // Tells the peers. It may wait a moment for that, as the process is likely to exit next.
  virtual void Fail(const absl::Status& error) = 0;

  // As in Transport, with news by peer.
  virtual Heartbeats* heartbeats() { return nullptr; }

  // As in Transport. Any change in what the methods above return ends a sleep.
  virtual WaitPolicy wait_policy() const = 0;
  virtual uint32_t TakeSleepTicket() = 0;
  virtual void Sleep(uint32_t ticket, std::chrono::nanoseconds limit) = 0;
  virtual void ReturnSleepTicket() = 0;
  virtual void Wake() = 0;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_H_
