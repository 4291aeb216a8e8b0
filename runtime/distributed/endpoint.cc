#include "xla_like/runtime/distributed/endpoint.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/core/os/net/interfaces.h"
#include "xla_like/core/os/net/socket_address.h"
#include "xla_like/core/os/net/sockets.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like::coordination {
namespace {

constexpr absl::Duration kLongestAttempt = absl::Seconds(3);

using Addresses = std::vector<SocketAddress>;

bool AllLoopback(const Addresses& addresses) {
  return std::ranges::all_of(addresses, [](const SocketAddress& address) {
    return address.family() == AF_UNIX || address.IsLoopback();
  });
}

absl::StatusOr<Addresses> Resolve(const JobOptions& job) {
  XL_ASSIGN_OR_RETURN(Addresses addresses, SocketAddress::Resolve(job.address));
  if (job.token.empty() && !AllLoopback(addresses)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the address ", job.address, " is beyond loopback, which needs a job token: ",
                     "set XLA_LIKE_TOKEN to the same secret for every task"));
  }
  return addresses;
}

// A job can take the port of one that has just ended, and "::" covers both families.
Descriptor OpenReusableSocket(const SocketAddress& address) {
  Descriptor socket = OpenStreamSocket(address);
  SetSocketOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  SetSocketOption(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  return socket;
}

// Returns 0 or an errno value.
int Connect(const Descriptor& socket, const SocketAddress& address, absl::Duration limit) {
  if (socket.get() < 0) return errno;
  if (connect(socket.get(), address.get(), address.size()) != 0 && errno != EINPROGRESS) {
    return errno;
  }
  if (address.family() == AF_UNIX) return PeerIsSameUser(socket.get()) ? 0 : EACCES;
  pollfd writable = {.fd = socket.get(), .events = POLLOUT};
  if (poll(&writable, 1, absl::ToInt64Milliseconds(limit)) != 1) return ETIMEDOUT;
  int error = 0;
  socklen_t length = sizeof(error);
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &length);
  if (error != 0) return error;
  // While nobody listens, the kernel may pick the very port as the source and connect it to itself.
  return SocketAddress::OwnEndOf(socket.get()).ToString() == address.ToString() ? ECONNREFUSED : 0;
}

// Unavailable if a later attempt may succeed.
absl::StatusOr<Connection> DialOnce(const JobOptions& job, const Addresses& addresses,
                                    absl::Duration limit) {
  if (!job.has_unix_address() && addresses.front().port() == "0") {
    return InvalidArgument("joining needs the coordinator's port, but the address is ",
                           job.address);
  }
  int error = 0;
  for (const SocketAddress& address : addresses) {
    Descriptor socket = OpenReusableSocket(address);
    error = Connect(socket, address, std::clamp(limit, absl::Milliseconds(1), kLongestAttempt));
    if (error != 0) continue;
    if (job.has_unix_address()) return Connection{std::move(socket), "127.0.0.1"};
    std::string local_address = SocketAddress::OwnEndOf(socket.get()).host();
    return Connection{std::move(socket), std::move(local_address),
                      absl::StrCat(address.family() == AF_INET ? "ipv4:" : "ipv6:",
                                   JoinHostAndPort(address.host(), address.port()))};
  }
  if (error == EMFILE || error == ENFILE || error == EACCES) {
    return absl::ErrnoToStatus(error, "cannot connect to the coordinator at " + job.address);
  }
  const bool may_be_elsewhere = !job.has_unix_address() && AllLoopback(addresses);
  return absl::UnavailableError(absl::StrCat(
      std::strerror(error),
      may_be_elsewhere ? " (this is loopback: if task 0 is on another host, give its address)"
                       : ""));
}

}  // namespace

absl::StatusOr<Listener> Listen(const JobOptions& job) {
  XL_ASSIGN_OR_RETURN(Addresses addresses, Resolve(job));
  // Debian's hosts know their own names as 127.0.1.1, while the other hosts dial the real address.
  if (AllLoopback(addresses) && !NamesLoopback(job.address) && !job.token.empty()) {
    const std::string port = addresses.front().port();
    addresses.clear();
    for (const char* everywhere : {"::", "0.0.0.0"}) {
      XL_ASSIGN_OR_RETURN(addresses.emplace_back(), SocketAddress::Parse(everywhere, port));
    }
  }
  int error = 0;
  for (const SocketAddress& address : addresses) {
    Descriptor socket = OpenReusableSocket(address);
    if (ListenForSpeakers(socket, address)) {
      if (job.has_unix_address()) return Listener{std::move(socket), job.address};
      const int port = std::stoi(SocketAddress::OwnEndOf(socket.get()).port());
      const std::string host = job.address.substr(0, job.address.rfind(':'));
      return Listener{std::move(socket), absl::StrCat(host, ":", port), port};
    }
    error = errno;
    // Tasks would reach whoever holds this one, and never try the next.
    if (error == EADDRINUSE) break;
  }
  const std::string hint =
      error == EADDRINUSE ? "; another task 0, or one left from an earlier job, may hold it"
      : error == EADDRNOTAVAIL
          ? "; task 0 must run on the host with that address, and this one has " +
                DescribeInterfaces()
          : "";
  return absl::UnavailableError(absl::StrCat("the coordinator cannot listen on ", job.address, ": ",
                                             std::strerror(error), hint));
}

absl::StatusOr<Connection> Dial(const JobOptions& job, absl::Time deadline) {
  const absl::Time start = absl::Now();
  absl::StatusOr<Addresses> addresses;
  for (bool warned = false;;) {
    if (!addresses.ok() || job.await_name) addresses = Resolve(job);
    const bool nameless = job.await_name && absl::IsNotFound(addresses.status());
    absl::StatusOr<Connection> connection =
        addresses.ok() ? DialOnce(job, *addresses, deadline - absl::Now()) : addresses.status();
    if (!nameless && !absl::IsUnavailable(connection.status())) return connection;
    const auto describe = [&](absl::Duration waited) {
      return absl::StrCat("cannot reach ", CoordinatorName(job), " within ",
                          absl::FormatDuration(waited), ": ", connection.status().message());
    };
    if (absl::Now() >= deadline) return absl::DeadlineExceededError(describe(job.timeout));
    const absl::Duration waited = absl::Now() - start;
    if (waited >= kBeatsBeforeWarning * job.heartbeat && !std::exchange(warned, true)) {
      job.warn(describe(kBeatsBeforeWarning * job.heartbeat) + "; still trying");
    }
    absl::SleepFor(std::clamp(waited / 10, absl::Microseconds(200),
                              absl::Milliseconds(job.await_name ? 500 : 50)));
  }
}

bool NamesLoopback(const std::string& address) {
  if (address.starts_with("localhost:")) return true;
  const absl::StatusOr<Addresses> numeric = SocketAddress::Resolve(address, AI_NUMERICHOST);
  return numeric.ok() && AllLoopback(*numeric);
}

}  // namespace xla_like::coordination
