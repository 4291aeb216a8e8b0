// An IPv4 or IPv6 address with a port, or the name of a Unix socket.

#ifndef XLA_LIKE_CORE_OS_NET_SOCKET_ADDRESS_H_
#define XLA_LIKE_CORE_OS_NET_SOCKET_ADDRESS_H_

#include <sys/socket.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace xla_like {

class SocketAddress {
 public:
  // Both are numeric, so nothing is looked up.
  static absl::StatusOr<SocketAddress> Parse(const std::string& host,
                                             const std::string& port = "0");
  // Of "HOST:PORT", "[IPV6]:PORT", or "@NAME" for a Unix socket with no file. A host that does not
  // resolve is NotFound. `flags` are getaddrinfo's.
  static absl::StatusOr<std::vector<SocketAddress>> Resolve(const std::string& address,
                                                            int flags = 0);
  // A Unix socket with no file. A long name is cut, and with none the kernel picks one.
  static SocketAddress OfUnixName(absl::string_view name);
  // The two ends of a socket. Anything else has the family AF_UNSPEC or AF_UNIX.
  static SocketAddress OwnEndOf(int socket);
  static SocketAddress FarEndOf(int socket);

  SocketAddress() = default;
  SocketAddress(const sockaddr_storage& storage, socklen_t size) : storage_(storage), size_(size) {}
  explicit SocketAddress(const sockaddr& ip);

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

// "HOST:PORT", with brackets around an IPv6 address.
std::string JoinHostAndPort(const std::string& host, const std::string& port);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_NET_SOCKET_ADDRESS_H_
