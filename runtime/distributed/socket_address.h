// An IP address with a port, or the name of a Unix socket.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_SOCKET_ADDRESS_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_SOCKET_ADDRESS_H_

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace xla_like::coordination {

struct SocketAddress {
  // Of "HOST:PORT", "[IPV6]:PORT" or "@NAME". A name that does not resolve is NotFound. `flags` are
  // getaddrinfo's.
  static absl::StatusOr<std::vector<SocketAddress>> Resolve(const std::string& address,
                                                            int flags = 0);
  static SocketAddress Of(const sockaddr& ip);
  static SocketAddress BoundTo(int socket);

  int family() const { return any.sa_family; }
  int port() const;
  // Also true for a Unix socket.
  bool IsLoopback() const;
  // Without the port or brackets. A Unix socket is at 127.0.0.1.
  std::string Numeric() const;

  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local = {};
  };
  socklen_t length = sizeof(local);
};

// "HOST:PORT", with brackets around an IPv6 address.
std::string JoinHostAndPort(const std::string& host, int port);

// An address of the interface `name`, of the same family as the numeric address `like` if it has
// one. An error lists the interfaces.
absl::StatusOr<std::string> AddressOfInterface(const std::string& name,
                                               const std::string& like = "");
// "lo (127.0.0.1, ::1), eth0 (10.0.0.2)".
std::string DescribeInterfaces();

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_SOCKET_ADDRESS_H_
