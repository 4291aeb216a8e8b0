#include "xla_like/backends/cpu/collectives/shm/local_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/time/clock.h"
#include "xla_like/core/os/net/sockets.h"
#include "xla_like/core/status.h"

namespace xla_like::shm {
namespace {

constexpr socklen_t kNameOffset = offsetof(sockaddr_un, sun_path);

absl::Status Closed() { return absl::UnavailableError("the connection was closed"); }

absl::Status TimedOut() { return absl::DeadlineExceededError("timed out"); }

// For a shortage whose end the kernel does not signal.
absl::Status PauseBeforeRetry(absl::Time deadline) {
  if (absl::Now() >= deadline) return TimedOut();
  absl::SleepFor(absl::Milliseconds(1));
  return absl::OkStatus();
}

absl::Status WaitForAny(std::span<pollfd> requests, absl::Time deadline) {
  while (true) {
    const absl::Duration left = std::clamp(deadline - absl::Now(), {}, absl::Hours(1));
    const timespec limit = absl::ToTimespec(left);
    const int ready = ppoll(requests.data(), requests.size(), &limit, nullptr);
    if (ready > 0) return absl::OkStatus();
    if (ready < 0 && errno != EINTR) return absl::ErrnoToStatus(errno, "poll");
    if (left == absl::ZeroDuration()) return TimedOut();
  }
}

absl::Status WaitFor(const Descriptor& socket, int16_t event, absl::Time deadline) {
  pollfd request = {.fd = socket.get(), .events = event};
  return WaitForAny({&request, 1}, deadline);
}

// The parts of a msghdr, which points into them.
struct Envelope {
  Envelope(const char* bytes, size_t size) : data{const_cast<char*>(bytes), size} {}
  Envelope(const Envelope&) = delete;

  iovec data;
  alignas(cmsghdr) char control[CMSG_SPACE(LocalSocket::kMaxDescriptors * sizeof(int))] = {};
  msghdr header = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
};

}  // namespace

absl::StatusOr<LocalSocket> LocalSocket::Open() {
  XL_ASSIGN_OR_RETURN(
      Descriptor descriptor,
      Descriptor::FromCall(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                           "opening a Unix socket"));
  return LocalSocket(std::move(descriptor));
}

absl::StatusOr<LocalSocket> LocalSocket::Listen(const std::string& name) {
  XL_ASSIGN_OR_RETURN(LocalSocket listener, Open());
  if (!ListenForSpeakers(listener.socket_, SocketAddress::OfUnixName(name))) {
    return absl::ErrnoToStatus(errno, "listening on a Unix socket");
  }
  return listener;
}

absl::StatusOr<std::string> LocalSocket::Name() const {
  sockaddr_un address = {};
  socklen_t length = sizeof(address);
  if (getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &length) != 0) {
    return absl::ErrnoToStatus(errno, "getsockname");
  }
  return std::string(address.sun_path + 1, length - kNameOffset - 1);
}

absl::StatusOr<LocalSocket> LocalSocket::Connect(const std::string& name, absl::Time deadline) {
  XL_ASSIGN_OR_RETURN(LocalSocket connection, Open());
  const SocketAddress address = SocketAddress::OfUnixName(name);
  while (connect(connection.socket_.get(), address.get(), address.size()) != 0) {
    if (errno != EAGAIN) return ErrnoError("connecting to a Unix socket");
    // The listener's queue is full.
    XL_RETURN_IF_ERROR(PauseBeforeRetry(deadline));
  }
  if (!PeerIsSameUser(connection.socket_.get())) {
    return absl::PermissionDeniedError("it runs as another user");
  }
  return connection;
}

bool LocalSocket::IsClosed() const {
  return WaitFor(socket_, POLLRDHUP, absl::InfinitePast()).ok();
}

absl::Status LocalSocket::AwaitAny(std::span<const LocalSocket* const> sockets,
                                   absl::Time deadline) {
  std::vector<pollfd> requests;
  for (const LocalSocket* socket : sockets) requests.push_back({socket->socket_.get(), POLLIN});
  return WaitForAny(requests, deadline);
}

absl::StatusOr<LocalSocket> LocalSocket::Accept(absl::Time deadline) const {
  // Whoever is in the queue now is found, however many strangers keep coming.
  for (int skipped = 0; skipped <= SOMAXCONN || absl::Now() < deadline; ++skipped) {
    XL_RETURN_IF_ERROR(WaitFor(socket_, POLLIN, deadline));
    const int accepted = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (accepted < 0 && (errno == EAGAIN || errno == ECONNABORTED)) continue;
    XL_ASSIGN_OR_RETURN(Descriptor descriptor, Descriptor::FromCall(accepted, "accepting a peer"));
    if (PeerIsSameUser(accepted)) return LocalSocket(std::move(descriptor));
  }
  return TimedOut();
}

absl::Status LocalSocket::Send(absl::string_view bytes, std::span<const int> descriptors,
                               absl::Time deadline) const {
  Envelope envelope(bytes.data(), std::min<size_t>(bytes.size(), kMaxBytes));
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  *rights = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
  std::copy(descriptors.begin(), descriptors.end(), reinterpret_cast<int*>(CMSG_DATA(rights)));
  envelope.header.msg_controllen = descriptors.empty() ? 0 : CMSG_SPACE(descriptors.size_bytes());
  while (sendmsg(socket_.get(), &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
    if (errno == EPIPE || errno == ECONNRESET) return Closed();
    // A user's descriptors in flight are limited; receivers are draining them.
    if (errno == ETOOMANYREFS) {
      XL_RETURN_IF_ERROR(PauseBeforeRetry(deadline));
    } else if (errno == EAGAIN) {
      XL_RETURN_IF_ERROR(WaitFor(socket_, POLLOUT, deadline));
    } else {
      return absl::ErrnoToStatus(errno, "sending to a peer");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<LocalSocket::Message> LocalSocket::Receive(absl::Time deadline) const {
  XL_RETURN_IF_ERROR(WaitFor(socket_, POLLIN, deadline));
  Message message = {.bytes = std::string(kMaxBytes, '\0')};
  Envelope envelope(message.bytes.data(), kMaxBytes);
  ssize_t size = 0;
  // A peer that closes with a message unread causes one error, ahead of its own last message.
  do {
    size = recvmsg(socket_.get(), &envelope.header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  } while (size < 0 && errno == ECONNRESET);
  if (size <= 0) return Closed();
  message.bytes.resize(size);
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    const std::span received(reinterpret_cast<const int*>(CMSG_DATA(rights)),
                             (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    for (int fd : received) message.descriptors.emplace_back(fd);
  }
  if ((envelope.header.msg_flags & MSG_CTRUNC) != 0) {
    return absl::ErrnoToStatus(EMFILE, "receiving a peer's descriptors");
  }
  return message;
}

}  // namespace xla_like::shm
