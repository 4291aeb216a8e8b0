#include "xla_like/backends/cpu/collectives/tcp/tcp_link.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "xla_like/backends/cpu/collectives/network/link_collectives.h"
#include "xla_like/core/status.h"

namespace xla_like::tcp {
namespace {

using Clock = std::chrono::steady_clock;

// How long a failed rank tries to tell its peers.
constexpr std::chrono::milliseconds kPatienceAfterFailure{200};
constexpr std::chrono::milliseconds kOutputPollInterval{2};

// The frame, if `enough` of it has arrived.
std::span<const std::byte> IfArrived(Frame* frame, int64_t enough) {
  if (frame == nullptr || frame->arrived < std::min(enough, frame->bytes())) return {};
  return {frame->data(), frame->envelope.bytes};
}

// Whether any output has yet to pass the point that the ioctl `queue` measures. A socket that is
// closed with input unread drops what is left.
bool HasOutput(const Stream& stream, int queue) {
  if (!stream.open()) return false;
  int bytes = 0;
  ioctl(stream.socket(), queue, &bytes);
  return stream.has_backlog() || bytes > 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<TcpLink>> TcpLink::Open(const CollectivesOptions& options,
                                                       const network::Roster& roster, int self,
                                                       const LinkOptions& link_options) {
  XL_ASSIGN_OR_RETURN(const auto address, network::SocketAddress::ForListening(options));
  std::unique_ptr<TcpLink> link(new TcpLink(roster, self,
                                            link_options.frame_bytes != 0
                                                ? link_options.frame_bytes
                                                : network::FrameBytesFor(roster.size())));
  const absl::Status status = [&] {
    XL_RETURN_IF_ERROR(link->poller_bell_.Open());
    XL_ASSIGN_OR_RETURN(Switchboard switchboard,
                        Switchboard::Listen(address, options.token, self, roster.size()));
    link->attendant_.emplace(link->table_, std::move(switchboard),
                             absl::ToChronoNanoseconds(options.silence_limit),
                             [&self = *link, also = link_options.on_change] {
                               self.Wake();
                               if (also) also();
                             });
    return link->attendant_->Start();
  }();
  if (status.ok()) return link;
  std::string message = absl::StrCat(roster.Describe(self), " ", status.message());
  if (absl::IsResourceExhausted(status)) {
    absl::StrAppend(&message, "; ", network::DescriptorAdvice("this clique", roster.size() + 2));
  }
  return absl::Status(status.code(), message);
}

absl::Status TcpLink::Meet(int peer, absl::string_view address) {
  absl::StatusOr<Endpoint> endpoint = Endpoint::Parse(address);
  XL_RETURN_IF_ERROR(WithContext(endpoint.status(), table_.roster.Describe(peer)));
  const std::lock_guard lock(table_.mutex);
  Peer& state = table_.peers[peer];
  state.endpoint = *std::move(endpoint);
  if (state.wanted) attendant_->Nudge();
  return absl::OkStatus();
}

void TcpLink::Watch(int peer) {
  const std::lock_guard lock(table_.mutex);
  table_.Want(peer);
  attendant_->Nudge();
}

absl::Status TcpLink::AwaitNeighbours(ConnectWatch& watch) {
  std::vector<std::string> missing;
  auto connected = [&] {
    missing.clear();
    for (int peer : table_.wanted) {
      const Stream& stream = table_.peers[peer].stream;
      if (stream.open() || stream.bytes_read() > 0 || !table_.peers[peer].needed) continue;
      missing.push_back(table_.roster.Describe(peer));
    }
    return missing.empty();
  };
  std::unique_lock lock(table_.mutex);
  const auto interval = absl::ToChronoNanoseconds(ConnectWatch::kInterval);
  while (!table_.changed.wait_for(lock, interval, connected)) {
    XL_RETURN_IF_ERROR(table_.failure);
    lock.unlock();
    XL_RETURN_IF_ERROR(WithContext(watch.Check(), "waiting for ", absl::StrJoin(missing, ", ")));
    lock.lock();
  }
  return absl::OkStatus();
}

// A peer's kernel and its link's thread take what was sent, with no help from its caller.
TcpLink::~TcpLink() {
  if (!attendant_) return;
  std::unique_lock lock(table_.mutex);
  Clock::time_point limit = Clock::time_point::max();
  auto wait_while_any = [&](auto pending) {
    while (std::ranges::any_of(table_.peers, pending) && Clock::now() < limit) {
      if (!table_.announced.ok()) limit = std::min(limit, Clock::now() + kPatienceAfterFailure);
      table_.changed.wait_for(lock, kOutputPollInterval);
    }
  };
  wait_while_any([&](const Peer& peer) {
    return peer.stream.unconnected() && peer.stream.has_backlog() && table_.announced.ok();
  });
  table_.SayFarewell();
  attendant_->Nudge();
  wait_while_any(
      [](const Peer& peer) { return peer.awaits_verdict || HasOutput(peer.stream, SIOCOUTQ); });
}

void TcpLink::Fail(const absl::Status& error) {
  const Clock::time_point limit = Clock::now() + kPatienceAfterFailure;
  std::unique_lock lock(table_.mutex);
  table_.Announce(error);
  attendant_->Nudge();
  auto untold = [](const Peer& peer) { return HasOutput(peer.stream, SIOCOUTQNSD); };
  while (std::ranges::any_of(table_.peers, untold) && Clock::now() < limit) {
    table_.changed.wait_for(lock, kOutputPollInterval);
  }
}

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

bool TcpLink::Read(Stream& stream) {
  const bool read = stream.Read();
  if (read && stream.has_control()) attendant_->Nudge();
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
  return Drive(peer).ReceiveInto(channel, offset, to);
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
    if ((polled_[i].revents & ~POLLOUT) != 0) Read(stream);
    if ((polled_[i].revents & POLLOUT) != 0) stream.Flush();
  }
}

}  // namespace xla_like::tcp
