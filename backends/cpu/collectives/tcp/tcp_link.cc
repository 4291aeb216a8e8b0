#include "xla_like/backends/cpu/collectives/tcp/tcp_link.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace xla_like::tcp {
namespace {

// The frame, if `enough` of it has arrived.
std::span<const std::byte> IfArrived(Frame* frame, int64_t enough) {
  if (frame == nullptr || frame->arrived < std::min(enough, frame->bytes())) return {};
  return {frame->data(), frame->envelope.bytes};
}

}  // namespace

void TcpLink::Beat(absl::string_view bulletin) {
  const std::lock_guard lock(table_.mutex);
  table_.gossip.Post(bulletin);
  attendant_->Nudge();
}

void TcpLink::Listen(std::span<PeerNews> news) {
  const std::lock_guard lock(table_.mutex);
  table_.gossip.CopyTo(news);
}

absl::Status TcpLink::failure() const {
  return table_.failed.load() ? table_.failure : absl::OkStatus();
}

bool TcpLink::HasLeft(int peer) const {
  const Stream& stream = table_.peers[peer].stream;
  if (stream.state() != Stream::State::kLeft) return false;
  // It may have failed first, and that must be known by then.
  const std::lock_guard lock(table_.mutex);
  return !stream.has_control();
}

int TcpLink::CountConnections() const {
  const std::lock_guard lock(table_.mutex);
  return std::ranges::count_if(table_.peers, [](const Peer& peer) { return peer.stream.open(); });
}

Stream& TcpLink::Drive(int peer) {
  Peer& state = table_.peers[peer];
  state.driven = state.needed = true;
  if (!state.wanted) {
    table_.Want(peer);
    attendant_->Nudge();
  }
  return state.stream;
}

// What was read may be for a lane that has already been found blocked, and is about to sleep.
void TcpLink::NoteRead(const Stream& stream) {
  Wake();
  if (stream.has_control()) attendant_->Nudge();
}

bool TcpLink::Read(Stream& stream) {
  const bool read = stream.Read();
  if (read) NoteRead(stream);
  return read;
}

void TcpLink::FlushBacklogs() {
  if (!std::exchange(may_have_backlog_, false)) return;
  for (int peer : table_.wanted) {
    Stream& stream = table_.peers[peer].stream;
    if (!stream.has_backlog()) continue;
    table_.peers[peer].driven = true;
    stream.Flush();
    may_have_backlog_ |= stream.has_backlog();
  }
}

std::byte* TcpLink::Reserve(int peer, Channel channel) {
  const std::lock_guard lock(table_.mutex);
  Stream& stream = Drive(peer);
  std::byte* frame = stream.Reserve(channel);
  if (frame == nullptr) FlushBacklogs();
  while (frame == nullptr && Read(stream)) frame = stream.Reserve(channel);
  return frame;
}

void TcpLink::Send(int peer, Channel channel, int64_t bytes) { SendFrom(peer, channel, bytes, {}); }

void TcpLink::SendFrom(int peer, Channel channel, int64_t bytes, std::span<const std::byte> tail) {
  const std::lock_guard lock(table_.mutex);
  Stream& stream = table_.peers[peer].stream;
  stream.Send(channel, bytes, tail);
  may_have_backlog_ |= stream.has_backlog();
  if (peer == table_.self || stream.has_backlog()) Wake();
}

std::span<const std::byte> TcpLink::AwaitFrame(int peer, Channel channel, int64_t enough) {
  Stream& stream = Drive(peer);
  std::span<const std::byte> frame = IfArrived(stream.Oldest(channel), enough);
  if (frame.empty()) FlushBacklogs();
  while (frame.empty() && Read(stream)) frame = IfArrived(stream.Oldest(channel), enough);
  return frame;
}

std::span<const std::byte> TcpLink::Peek(int peer, Channel channel) {
  const std::lock_guard lock(table_.mutex);
  return AwaitFrame(peer, channel, frame_bytes());
}

std::span<const std::byte> TcpLink::PeekHead(int peer, Channel channel) {
  const std::lock_guard lock(table_.mutex);
  return AwaitFrame(peer, channel, kNoticeBytes);
}

std::span<const std::byte> TcpLink::Glance(int peer, Channel channel) {
  if (!table_.peers[peer].stream.MayHaveFrame(channel)) return {};
  const std::lock_guard lock(table_.mutex);
  return IfArrived(table_.peers[peer].stream.Oldest(channel), kNoticeBytes);
}

bool TcpLink::ReceiveInto(int peer, Channel channel, int64_t offset, std::byte* to) {
  const std::lock_guard lock(table_.mutex);
  FlushBacklogs();
  Stream& stream = Drive(peer);
  const uint64_t before = stream.bytes_read();
  const bool whole = stream.ReceiveInto(channel, offset, to);
  if (stream.bytes_read() != before) NoteRead(stream);
  return whole;
}

void TcpLink::Release(int peer, Channel channel) {
  const std::lock_guard lock(table_.mutex);
  Stream& stream = table_.peers[peer].stream;
  stream.Release(channel);
  may_have_backlog_ |= stream.has_backlog();
  if (peer == table_.self) Wake();
}

void TcpLink::Rest() {
  if (!may_have_backlog_) return;
  const std::lock_guard lock(table_.mutex);
  FlushBacklogs();
  if (!may_have_backlog_) return;
  for (int peer : table_.wanted) {
    Peer& state = table_.peers[peer];
    if (state.stream.has_backlog()) state.driven = false;
  }
  attendant_->Nudge();
}

WaitPolicy TcpLink::wait_policy() const {
  using std::chrono_literals::operator""us;
  const bool crowded = table_.roster.size() > std::thread::hardware_concurrency();
  return {.spin = crowded ? 0us : 10us, .yield = 1000us};
}

void TcpLink::Wake() {
  doorbell_.Ring();
  if (polling_.load()) poller_bell_.Ring();
}

bool TcpLink::HasRung(uint32_t ticket) {
  const uint32_t now = doorbell_.TakeTicket();
  doorbell_.ReturnTicket();
  return now != ticket;
}

void TcpLink::Sleep(uint32_t ticket, std::chrono::nanoseconds limit) {
  if (HasRung(ticket)) return;
  if (polling_.exchange(true)) return doorbell_.Sleep(ticket, limit);
  if (!HasRung(ticket)) SleepOnSockets(limit);
  polling_ = false;
  doorbell_.Ring();
}

void TcpLink::SleepOnSockets(std::chrono::nanoseconds limit) {
  std::unique_lock lock(table_.mutex);
  polled_.resize(1);
  for (int peer : table_.wanted) {
    table_.peers[peer].driven = true;
    const Stream& stream = table_.peers[peer].stream;
    polled_.emplace_back(stream.open() ? stream.socket() : -1,
                         POLLIN | (stream.has_backlog() ? POLLOUT : 0));
  }
  polled_.emplace_back(also_polled_, POLLIN);
  lock.unlock();
  poller_bell_.Wait(polled_, limit);
  lock.lock();
  // What no operation reads yet would otherwise end every sleep.
  for (size_t i = 1; i + 1 < polled_.size(); ++i) {
    Stream& stream = table_.peers[table_.wanted[i - 1]].stream;
    if ((polled_[i].revents & ~POLLOUT) != 0) stream.Read();
    if (stream.has_control()) attendant_->Nudge();
    if ((polled_[i].revents & POLLOUT) != 0) stream.Flush();
  }
}

}  // namespace xla_like::tcp
