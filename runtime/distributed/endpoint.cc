#include "xla_like/runtime/distributed/endpoint.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "xla_like/core/status.h"

namespace xla_like::coordination {
namespace {

struct Endpoint {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6 = {};
  };
  socklen_t length = sizeof(v6);

  bool is_v4() const { return any.sa_family == AF_INET; }
  int port() const { return ntohs(is_v4() ? v4.sin_port : v6.sin6_port); }

  bool IsLoopback() const {
    return is_v4() ? ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                   : IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
  }

  std::string Numeric() const {
    char text[NI_MAXHOST] = "";
    getnameinfo(&any, length, text, sizeof(text), nullptr, 0, NI_NUMERICHOST);
    return text;
  }

  std::string Host() const { return is_v4() ? Numeric() : absl::StrCat("[", Numeric(), "]"); }
};

absl::StatusOr<std::vector<Endpoint>> Resolve(const JobOptions& options) {
  const absl::string_view address = options.address;
  const size_t colon = address.rfind(':');
  absl::string_view host = address.substr(0, colon);
  const bool bracketed = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  int port = -1;
  if (colon == address.npos || host.empty() || (!bracketed && host.find(':') != host.npos) ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return InvalidArgument("the address \"", address,
                           "\" is not HOST:PORT or [IPV6]:PORT with a port from 0 to 65535");
  }
  const addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (int error =
          getaddrinfo(std::string(host).c_str(), absl::StrCat(port).c_str(), &hints, &found)) {
    return InvalidArgument("cannot resolve the host \"", host, "\": ", gai_strerror(error));
  }
  std::vector<Endpoint> endpoints;
  for (const addrinfo* info = found; info != nullptr; info = info->ai_next) {
    Endpoint& endpoint = endpoints.emplace_back();
    endpoint.length = info->ai_addrlen;
    std::memcpy(&endpoint.v6, info->ai_addr, info->ai_addrlen);
  }
  freeaddrinfo(found);
  if (options.token.empty() && !std::ranges::all_of(endpoints, &Endpoint::IsLoopback)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the address ", address, " is beyond loopback, which needs a job token: set ",
                     "XLA_LIKE_TOKEN to the same secret for every task"));
  }
  return endpoints;
}

int OpenSocket(const Endpoint& endpoint) {
  return socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

void TurnOn(int fd, int level, int option) {
  const int on = 1;
  setsockopt(fd, level, option, &on, sizeof(on));
}

// Returns 0 or an errno value. gRPC would only log why it cannot bind.
int TryBind(const Endpoint& endpoint) {
  const int fd = OpenSocket(endpoint);
  if (fd < 0) return errno;
  TurnOn(fd, SOL_SOCKET, SO_REUSEADDR);
  const int error = bind(fd, &endpoint.any, endpoint.length) == 0 ? 0 : errno;
  close(fd);
  return error;
}

// Returns 0 or an errno value.
int Connect(int fd, const Endpoint& endpoint, absl::Duration limit) {
  // Without it, a connection to itself (see below) would keep the coordinator from binding.
  TurnOn(fd, SOL_SOCKET, SO_REUSEADDR);
  TurnOn(fd, IPPROTO_TCP, TCP_NODELAY);
  if (connect(fd, &endpoint.any, endpoint.length) != 0 && errno != EINPROGRESS) return errno;
  pollfd writable = {.fd = fd, .events = POLLOUT};
  if (poll(&writable, 1, absl::ToInt64Milliseconds(limit)) != 1) return ETIMEDOUT;
  int error = 0;
  socklen_t length = sizeof(error);
  getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length);
  if (error != 0) return error;
  // While nobody listens, the kernel may pick the very port as the source and connect it to itself.
  Endpoint self;
  getsockname(fd, &self.any, &self.length);
  return self.port() == endpoint.port() && self.Host() == endpoint.Host() ? ECONNREFUSED : 0;
}

}  // namespace

absl::StatusOr<ListenAddress> FindListenAddress(const JobOptions& options) {
  XL_ASSIGN_OR_RETURN(const std::vector<Endpoint> endpoints, Resolve(options));
  int error = 0;
  for (const Endpoint& endpoint : endpoints) {
    error = TryBind(endpoint);
    if (error == 0) return ListenAddress{endpoint.Host(), endpoint.port()};
    // Tasks would reach whoever holds this one, and never try the next.
    if (error == EADDRINUSE) break;
  }
  return absl::UnavailableError(absl::StrCat("the coordinator cannot listen on ", options.address,
                                             ": ", std::strerror(error)));
}

absl::StatusOr<int> Dial(const JobOptions& options) {
  XL_ASSIGN_OR_RETURN(const std::vector<Endpoint> endpoints, Resolve(options));
  if (endpoints.front().port() == 0) {
    return InvalidArgument("joining needs the coordinator's port, but the address is ",
                           options.address);
  }
  const absl::Time start = absl::Now();
  while (true) {
    int error = 0;
    for (const Endpoint& endpoint : endpoints) {
      const int fd = OpenSocket(endpoint);
      const absl::Duration left = start + options.timeout - absl::Now();
      error =
          fd < 0 ? errno
                 : Connect(fd, endpoint, std::clamp(left, absl::Milliseconds(1), absl::Seconds(3)));
      if (error == 0) return fd;
      if (fd >= 0) close(fd);
    }
    const absl::Duration waited = absl::Now() - start;
    if (waited >= options.timeout || error == EMFILE) {
      return absl::DeadlineExceededError(
          absl::StrCat("cannot reach the coordinator (task 0) at ", options.address, " within ",
                       absl::FormatDuration(options.timeout), ": ", std::strerror(error)));
    }
    absl::SleepFor(std::clamp(waited / 10, absl::Microseconds(200), absl::Milliseconds(50)));
  }
}

std::string LocalAddressOf(int socket) {
  Endpoint self;
  getsockname(socket, &self.any, &self.length);
  return self.Numeric();
}

}  // namespace xla_like::coordination
