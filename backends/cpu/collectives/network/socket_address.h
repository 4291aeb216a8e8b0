// An IPv4 or IPv6 address with a port.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SOCKET_ADDRESS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SOCKET_ADDRESS_H_

#include <sys/socket.h>

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/core/collectives.h"

namespace xla_like::network {

class SocketAddress {
 public:
  // Both are numeric, so nothing is looked up.
  static absl::StatusOr<SocketAddress> Parse(const std::string& host,
                                             const std::string& port = "0");
  // Where a backend with these options listens. Beyond loopback, it needs a token.
  static absl::StatusOr<SocketAddress> ForListening(const CollectivesOptions& options);
  // The two ends of a socket. Anything else has the family AF_UNSPEC or AF_UNIX.
  static SocketAddress OwnEndOf(int socket);
  static SocketAddress FarEndOf(int socket);

  SocketAddress() = default;
  SocketAddress(const sockaddr_storage& storage, socklen_t size) : storage_(storage), size_(size) {}

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const { return size_; }
  int family() const { return storage_.ss_family; }
  std::string host() const;
  std::string port() const;
  bool IsLoopback() const;
  // "10.0.0.1 port 80".
  std::string ToString() const;

 private:
  sockaddr_storage storage_ = {};
  socklen_t size_ = sizeof(storage_);
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SOCKET_ADDRESS_H_
