#include "xla_like/backends/cpu/collectives/tcp/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "xla_like/core/schedules/schedule.h"

namespace xla_like::tcp {
namespace {

constexpr int kReportEvery = Stream::kWindow / 2;
static_assert(Stream::kWindow - (kReportEvery - 1) >= schedules::kFramesInFlight);

// What is read of a frame that nothing is known of. A small one arrives whole in one call, and most
// of a large one stays in the socket until its place is known.
constexpr int64_t kFirstReadBytes = (64 << 10) + 256;
// After a large frame another is likely, and all that is wanted of that is its head.
constexpr size_t kLookaheadBytes = 256;

// The most that Linux passes down its stack in one packet, if that is a whole number of segments.
constexpr size_t kLargestPacketBytes = 65483;

size_t PacketBytes(int socket) {
  unsigned segment = kLargestPacketBytes;
  socklen_t size = sizeof(segment);
  getsockopt(socket, IPPROTO_TCP, TCP_MAXSEG, &segment, &size);
  return std::max<size_t>(kLargestPacketBytes / segment, 1) * segment;
}

uint8_t Between(uint8_t earlier, uint8_t later) { return later - earlier; }

// After an error, reading tells what became of the peer, whose farewell may be waiting.
int64_t SendSome(int socket, std::span<const std::byte> first, std::span<const std::byte> second) {
  std::array<iovec, 2> pieces = {iovec{const_cast<std::byte*>(first.data()), first.size()},
                                 iovec{const_cast<std::byte*>(second.data()), second.size()}};
  const msghdr message = {.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  const ssize_t written = second.empty() ? send(socket, first.data(), first.size(), MSG_NOSIGNAL)
                                         : sendmsg(socket, &message, MSG_NOSIGNAL);
  return std::max<ssize_t>(written, 0);
}

}  // namespace

void Stream::Open(Descriptor socket) {
  socket_ = std::move(socket);
  state_ = State::kOpen;
  Flush();
}

void Stream::Close() {
  while (has_backlog()) pool_.GiveBack(outbox_.Pop());
  if (socket() < 0) return;
  // The peer wants nothing more, and a reset spares its port a TIME_WAIT.
  const linger reset = {.l_onoff = 1, .l_linger = 0};
  setsockopt(socket(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  socket_ = {};
}

void Stream::Break(const absl::Status& reason) {
  if (ended()) return;
  state_ = State::kBroken;
  ending_ = reason;
}

Frame* Stream::TakeFrame() {
  Frame* frame = pool_.Take();
  if (frame == nullptr) {
    Break(absl::ResourceExhaustedError(
        absl::StrCat("no memory for a frame of ", pool_.frame_bytes(), " bytes")));
  }
  return frame;
}

std::byte* Stream::Reserve(Channel channel) {
  Flow& flow = FlowOf(channel);
  if (flow.reserved == nullptr && Between(flow.released_by_peer, flow.sent) < kWindow) {
    flow.reserved = TakeFrame();
  }
  return flow.reserved == nullptr ? nullptr : flow.reserved->data();
}

void Stream::Send(Channel channel, int64_t bytes, std::span<const std::byte> tail) {
  Flow& flow = FlowOf(channel);
  ++flow.sent;
  Transmit(std::exchange(flow.reserved, nullptr), static_cast<uint8_t>(channel), bytes, tail);
}

void Stream::SendControl(uint8_t kind, absl::string_view message) {
  Frame* frame = TakeFrame();
  if (frame == nullptr) return;
  Transmit(frame, kind, message.copy(reinterpret_cast<char*>(frame->data()), pool_.frame_bytes()));
}

void Stream::SendFarewell() {
  SendControl(Envelope::kFarewell, "");
  said_farewell_ = true;
  Flush();
}

void Stream::Transmit(Frame* frame, uint8_t kind, int64_t bytes, std::span<const std::byte> tail) {
  if (ended() || said_farewell_) return pool_.GiveBack(frame);
  frame->envelope = {static_cast<uint32_t>(bytes + tail.size()), kind};
  for (int i = 0; i < network::kNumChannels; ++i) {
    frame->envelope.released[i] = flows_[i].reported = flows_[i].released;
  }
  const int64_t head = sizeof(Envelope) + bytes;
  Flush();
  if (open() && !has_backlog()) frame->written = Write({frame->wire(), frame->wire() + head}, tail);
  if (frame->written == frame->wire_bytes()) return pool_.GiveBack(frame);
  const int64_t taken = std::max<int64_t>(frame->written - head, 0);
  std::ranges::copy(tail.subspan(taken), frame->data() + bytes + taken);
  controls_in_outbox_ += kind >= network::kNumChannels;
  if (state_ != State::kToSelf) return outbox_.Push(frame);
  frame->arrived = frame->bytes();
  ++flows_[kind].arrived;
  flows_[kind].inbox.Push(frame);
}

// A last, partial packet gets a call of its own. Between two ranks that send at once, that takes a
// tenth off the time of a frame.
int64_t Stream::Write(std::span<const std::byte> first, std::span<const std::byte> second) {
  const size_t bytes = first.size() + second.size();
  const size_t last = bytes > kLargestPacketBytes ? bytes % PacketBytes(socket()) : 0;
  std::span<const std::byte>& end = second.empty() ? first : second;
  const std::span<const std::byte> rest = end.last(std::min(last, end.size()));
  end = end.first(end.size() - rest.size());
  const int64_t written = SendSome(socket(), first, second);
  return written + rest.size() == bytes && !rest.empty() ? written + SendSome(socket(), rest, {})
                                                         : written;
}

void Stream::Flush() {
  if (!open()) return;
  while (Frame* frame = outbox_.front()) {
    frame->written += Write({frame->wire() + frame->written, frame->wire() + frame->wire_bytes()});
    if (frame->written < frame->wire_bytes()) return;
    controls_in_outbox_ -= frame->envelope.kind >= network::kNumChannels;
    pool_.GiveBack(outbox_.Pop());
  }
  // That wakes the peer's thread, which data does not.
  if (said_farewell_) shutdown(socket(), SHUT_WR);
}

bool Stream::ReceiveInto(Channel channel, int64_t offset, std::byte* to) {
  Frame& frame = *Oldest(channel);
  const int64_t from = std::max(offset, frame.delivered);
  std::copy(frame.data() + from, frame.data() + frame.arrived, to + (from - offset));
  while (&frame == arriving_ && ReadRestInto(to + (frame.arrived - offset))) continue;
  frame.delivered = frame.arrived;
  return frame.arrived == frame.bytes();
}

void Stream::Release(Channel channel) {
  Flow& flow = FlowOf(channel);
  pool_.GiveBack(flow.inbox.Pop());
  ++flow.released;
  if (state_ == State::kToSelf) {
    flow.released_by_peer = flow.released;
  } else if (Between(flow.reported, flow.released) >= kReportEvery) {
    SendReport();
  }
}

bool Stream::Read() {
  if (arriving_ != nullptr) return ReadRestInto(arriving_->data() + arriving_->arrived);
  Frame* spare = open() ? TakeFrame() : nullptr;
  if (spare == nullptr) return false;
  const size_t got =
      CountRead(recv(socket(), spare->wire(), std::min(kFirstReadBytes, pool_.frame_bytes()), 0));
  Parse({spare->wire(), got}, spare);
  if (spare->arrived == 0 && spare != arriving_) pool_.GiveBack(spare);
  return got > 0;
}

bool Stream::ReadRestInto(std::byte* to) {
  if (!open()) return false;
  std::array<std::byte, kLookaheadBytes> ahead;
  const size_t missing = arriving_->bytes() - arriving_->arrived;
  std::array<iovec, 2> pieces = {iovec{to, missing}, iovec{ahead.data(), ahead.size()}};
  msghdr message = {.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  const size_t got = CountRead(recvmsg(socket(), &message, 0));
  const size_t of_frame = std::min(got, missing);
  CountArrived(of_frame);
  Parse({ahead.data(), got - of_frame}, nullptr);
  return got > 0;
}

size_t Stream::CountRead(ssize_t result) {
  if (result > 0) {
    bytes_read_ += result;
    return result;
  }
  if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
    Break(absl::UnavailableError("died: its connection closed without a farewell"));
  }
  return 0;
}

void Stream::Parse(std::span<const std::byte> bytes, Frame* holder) {
  while (!bytes.empty() && open()) {
    size_t taken = 0;
    if (arriving_ != nullptr) {
      taken = std::min<size_t>(bytes.size(), arriving_->bytes() - arriving_->arrived);
      if (arriving_ != holder)
        std::memcpy(arriving_->data() + arriving_->arrived, bytes.data(), taken);
      CountArrived(taken);
    } else {
      taken = std::min(bytes.size(), sizeof(Envelope) - envelope_bytes_);
      std::memcpy(reinterpret_cast<std::byte*>(&envelope_) + envelope_bytes_, bytes.data(), taken);
      envelope_bytes_ = (envelope_bytes_ + taken) % sizeof(Envelope);
      const bool in_place = holder != nullptr && bytes.data() + taken == holder->data();
      if (envelope_bytes_ == 0) BeginFrame(in_place ? holder : nullptr);
    }
    bytes = bytes.subspan(taken);
  }
}

void Stream::BeginFrame(Frame* holder) {
  Flow* flow = envelope_.kind < network::kNumChannels ? &flows_[envelope_.kind] : nullptr;
  const bool empty = envelope_.kind == Envelope::kReport || envelope_.kind == Envelope::kFarewell;
  if (envelope_.kind > Envelope::kNews || envelope_.bytes > pool_.frame_bytes() ||
      (envelope_.bytes == 0) != empty ||
      (flow != nullptr && Between(flow->released, ++flow->arrived) > kWindow)) {
    return Break(absl::DataLossError("sent a malformed frame"));
  }
  for (int i = 0; i < network::kNumChannels; ++i) {
    flows_[i].released_by_peer = envelope_.released[i];
  }
  if (envelope_.kind == Envelope::kFarewell) state_ = State::kLeft;
  if (empty) return;
  arriving_ = holder != nullptr ? holder : TakeFrame();
  if (arriving_ == nullptr) return;
  arriving_->envelope = envelope_;
  if (flow != nullptr) flow->inbox.Push(arriving_);
}

void Stream::CountArrived(int64_t bytes) {
  arriving_->arrived += bytes;
  if (arriving_->arrived < arriving_->bytes()) return;
  Frame* frame = std::exchange(arriving_, nullptr);
  if (frame->envelope.kind >= network::kNumChannels) controls_.Push(frame);
}

}  // namespace xla_like::tcp
