// The flow of frames between this rank and one peer, over one non-blocking socket.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_STREAM_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_STREAM_H_

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/backends/cpu/collectives/tcp/frame.h"
#include "xla_like/core/os/descriptor.h"

namespace xla_like::tcp {

using network::Channel;

// A channel may have only kWindow frames that the receiver has not released. So the receiver can
// always read on, and a full channel holds up no other. Frames wait in an outbox while there is no
// socket yet, or while it is full. Nothing here waits. Calls come from one thread at a time.
class Stream {
 public:
  static constexpr int kWindow = 8;

  enum class State : uint8_t {
    kUnconnected,
    kOpen,
    kToSelf,
    kLeft,    // The peer has gone, and all its frames have arrived.
    kBroken,  // `ending()` says how.
  };

  explicit Stream(FramePool& pool) : pool_(pool) {}

  void Open(Descriptor socket);
  void OpenToSelf() { state_ = State::kToSelf; }
  // Drops the socket, and what has not been sent. Call it only on a stream that has ended.
  void Close();
  void Break(const absl::Status& reason);
  // For a peer that has gone without ever connecting.
  void MarkLeft() { state_ = State::kLeft; }

  // These four are thread-safe.
  State state() const { return state_; }
  bool unconnected() const { return state_ == State::kUnconnected; }
  bool open() const { return state_ == State::kOpen; }
  bool ended() const { return state_ >= State::kLeft; }

  const absl::Status& ending() const { return ending_; }
  int socket() const { return socket_.get(); }
  // Grows whenever anything arrives.
  uint64_t bytes_read() const { return bytes_read_; }

  // As in Link. `tail` is what follows the reserved memory's first `bytes` in the frame.
  std::byte* Reserve(Channel channel);
  void Send(Channel channel, int64_t bytes, std::span<const std::byte> tail = {});
  // The oldest frame, which may still be arriving; null if there is none.
  Frame* Oldest(Channel channel) const { return FlowOf(channel).inbox.front(); }
  // Whether Oldest is worth asking for. It is thread-safe against all but Release.
  bool MayHaveFrame(Channel channel) const {
    return FlowOf(channel).arrived != FlowOf(channel).released;
  }
  bool ReceiveInto(Channel channel, int64_t offset, std::byte* to);
  void Release(Channel channel);

  // Reads once, and says whether anything arrived.
  bool Read();
  // Writes as much of the outbox as the socket takes.
  void Flush();
  bool has_backlog() const { return outbox_.front() != nullptr; }

  void SendReport() { SendControl(Envelope::kReport, ""); }
  // Control messages need no room in a window. One that is longer than a frame is cut.
  void SendControl(uint8_t kind, absl::string_view message);
  bool has_control_backlog() const { return controls_in_outbox_ > 0; }
  // Nothing is sent after it.
  void SendFarewell();
  bool has_control() const { return controls_.front() != nullptr; }
  // The oldest failure or news, for the caller to give back to the pool; null if there is none.
  Frame* TakeControl() { return has_control() ? controls_.Pop() : nullptr; }

 private:
  // The counts are modulo 256.
  struct Flow {
    Frame* reserved = nullptr;
    FrameQueue inbox;
    uint8_t sent = 0;
    uint8_t released_by_peer = 0;
    std::atomic<uint8_t> arrived = 0;
    uint8_t released = 0;
    uint8_t reported = 0;  // What the peer has been told of `released`.
  };

  Flow& FlowOf(Channel channel) { return flows_[static_cast<int>(channel)]; }
  const Flow& FlowOf(Channel channel) const { return flows_[static_cast<int>(channel)]; }
  Frame* TakeFrame();
  void Transmit(Frame* frame, uint8_t kind, int64_t bytes, std::span<const std::byte> tail = {});
  // Returns how much the socket took.
  int64_t Write(std::span<const std::byte> first, std::span<const std::byte> second = {});
  // Of the arriving frame.
  bool ReadRestInto(std::byte* to);
  size_t CountRead(ssize_t result);
  // `holder` is the frame that `bytes` were read into, if any. The first among them stays there.
  void Parse(std::span<const std::byte> bytes, Frame* holder);
  void BeginFrame(Frame* holder);
  void CountArrived(int64_t bytes);

  FramePool& pool_;
  Descriptor socket_;
  std::atomic<State> state_ = State::kUnconnected;
  bool said_farewell_ = false;
  absl::Status ending_;
  std::array<Flow, network::kNumChannels> flows_;
  FrameQueue controls_;
  FrameQueue outbox_;
  int controls_in_outbox_ = 0;
  uint64_t bytes_read_ = 0;
  Envelope envelope_;  // The next one, of which `envelope_bytes_` have arrived.
  size_t envelope_bytes_ = 0;
  Frame* arriving_ = nullptr;
};

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_STREAM_H_
