#include "xla_like/runtime/distributed/socket_address.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "xla_like/core/status.h"

namespace xla_like::coordination {
namespace {

bool IsIpv6(const std::string& numeric) { return absl::StrContains(numeric, ':'); }

absl::StatusOr<std::vector<SocketAddress>> UnixAddress(const std::string& address) {
  SocketAddress result;
  if (address.size() > sizeof(result.local.sun_path)) {
    return InvalidArgument("the address \"", address, "\" is too long for a Unix socket");
  }
  result.local.sun_family = AF_UNIX;
  address.copy(result.local.sun_path + 1, address.size() - 1, 1);
  result.length = offsetof(sockaddr_un, sun_path) + address.size();
  return std::vector{result};
}

// Those that are up. A link-local address is left out, as it means nothing without its interface.
std::map<std::string, std::vector<std::string>> AddressesByInterface() {
  std::map<std::string, std::vector<std::string>> interfaces;
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return interfaces;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & IFF_UP) == 0) continue;
    const int family = entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    const SocketAddress address = SocketAddress::Of(*entry->ifa_addr);
    if (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr)) continue;
    interfaces[entry->ifa_name].push_back(address.Numeric());
  }
  freeifaddrs(all);
  return interfaces;
}

}  // namespace

absl::StatusOr<std::vector<SocketAddress>> SocketAddress::Resolve(const std::string& address,
                                                                  int flags) {
  if (address.starts_with('@')) return UnixAddress(address);
  const size_t colon = address.rfind(':');
  absl::string_view host = absl::string_view(address).substr(0, colon);
  const bool bracketed = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  int port = -1;
  if (colon == address.npos || host.empty() || (!bracketed && absl::StrContains(host, ':')) ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return InvalidArgument("the address \"", address,
                           "\" is not HOST:PORT or [IPV6]:PORT with a port from 0 to 65535");
  }
  const addrinfo hints = {.ai_flags = AI_NUMERICSERV | flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(std::string(host).c_str(), absl::StrCat(port).c_str(), &hints, &found)) {
    return absl::NotFoundError(
        absl::StrCat("cannot resolve the host \"", host, "\": ", gai_strerror(error)));
  }
  std::vector<SocketAddress> addresses;
  for (const addrinfo* info = found; info != nullptr; info = info->ai_next) {
    addresses.push_back(Of(*info->ai_addr));
  }
  freeaddrinfo(found);
  return addresses;
}

SocketAddress SocketAddress::Of(const sockaddr& ip) {
  SocketAddress address;
  address.length = ip.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  std::memcpy(&address.local, &ip, address.length);
  return address;
}

SocketAddress SocketAddress::BoundTo(int socket) {
  SocketAddress address;
  getsockname(socket, &address.any, &address.length);
  return address;
}

int SocketAddress::port() const {
  if (family() == AF_UNIX) return 0;
  return ntohs(family() == AF_INET ? v4.sin_port : v6.sin6_port);
}

bool SocketAddress::IsLoopback() const {
  if (family() == AF_INET) return ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  return family() == AF_UNIX || IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
}

std::string SocketAddress::Numeric() const {
  if (family() == AF_UNIX) return "127.0.0.1";
  char text[NI_MAXHOST] = "";
  getnameinfo(&any, length, text, sizeof(text), nullptr, 0, NI_NUMERICHOST);
  return text;
}

std::string JoinHostAndPort(const std::string& host, int port) {
  return IsIpv6(host) ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

absl::StatusOr<std::string> AddressOfInterface(const std::string& name, const std::string& like) {
  const std::vector<std::string> addresses = AddressesByInterface()[name];
  if (addresses.empty()) {
    return InvalidArgument("this host has no interface \"", name,
                           "\" that is up and has an address; it has ", DescribeInterfaces());
  }
  const auto alike = std::ranges::find(addresses, IsIpv6(like), IsIpv6);
  return alike == addresses.end() ? addresses.front() : *alike;
}

std::string DescribeInterfaces() {
  std::vector<std::string> descriptions;
  for (const auto& [name, addresses] : AddressesByInterface()) {
    descriptions.push_back(absl::StrCat(name, " (", absl::StrJoin(addresses, ", "), ")"));
  }
  return absl::StrJoin(descriptions, ", ");
}

}  // namespace xla_like::coordination
