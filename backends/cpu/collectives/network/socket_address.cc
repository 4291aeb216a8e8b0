#include "xla_like/backends/cpu/collectives/network/socket_address.h"

#include <netdb.h>

#include <array>
#include <cstring>

#include "xla_like/core/status.h"

namespace xla_like::network {

absl::StatusOr<SocketAddress> SocketAddress::Parse(const std::string& host,
                                                   const std::string& port) {
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) {
    return InvalidArgument("\"", host, "\" is not a numeric IPv4 or IPv6 address");
  }
  SocketAddress address;
  address.size_ = found->ai_addrlen;
  std::memcpy(&address.storage_, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

absl::StatusOr<SocketAddress> SocketAddress::ForListening(const CollectivesOptions& options) {
  XL_ASSIGN_OR_RETURN(SocketAddress address,
                      Parse(options.address.empty() ? "127.0.0.1" : options.address));
  if (address.host() == "0.0.0.0" || address.host() == "::") {
    return InvalidArgument("peers cannot connect to ", options.address,
                           "; give the address of one interface");
  }
  if (!address.IsLoopback() && options.token.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("listening at ", options.address,
                     ", beyond loopback, needs a job token (CollectivesOptions::token, or "
                     "XLA_LIKE_TOKEN for the command)"));
  }
  return address;
}

SocketAddress SocketAddress::OwnEndOf(int socket) {
  SocketAddress address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address.storage_), &address.size_);
  return address;
}

SocketAddress SocketAddress::FarEndOf(int socket) {
  SocketAddress address;
  getpeername(socket, reinterpret_cast<sockaddr*>(&address.storage_), &address.size_);
  return address;
}

std::string SocketAddress::host() const {
  std::array<char, NI_MAXHOST> text = {};
  getnameinfo(get(), size_, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

std::string SocketAddress::port() const {
  std::array<char, NI_MAXSERV> text = {};
  getnameinfo(get(), size_, nullptr, 0, text.data(), text.size(), NI_NUMERICSERV);
  return text.data();
}

bool SocketAddress::IsLoopback() const {
  const std::string text = host();
  return text.starts_with("127.") || text.starts_with("::ffff:127.") || text == "::1";
}

std::string SocketAddress::ToString() const { return absl::StrCat(host(), " port ", port()); }

}  // namespace xla_like::network
