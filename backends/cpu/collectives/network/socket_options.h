// Settings for the sockets that carry frames.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SOCKET_OPTIONS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SOCKET_OPTIONS_H_

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"

namespace xla_like::network {

// BBR paces a socket by the rate that it has seen, and collectives come in bursts: it halves their
// speed at random. Any other choice of the administrator's, such as DCTCP, stands.
inline void AvoidPacing(int socket) {
  std::array<char, 32> name = {};
  socklen_t size = name.size() - 1;
  getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name.data(), &size);
  if (!absl::StartsWith(name.data(), "bbr")) return;
  // Reno is open to every user. CUBIC takes a burst's queue for congestion, and stops its window
  // short.
  constexpr absl::string_view kReno = "reno";
  setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, kReno.data(), kReno.size());
}

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SOCKET_OPTIONS_H_
