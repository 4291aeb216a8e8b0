// What the links and the coordinator do alike with their sockets.

#ifndef XLA_LIKE_CORE_OS_NET_SOCKETS_H_
#define XLA_LIKE_CORE_OS_NET_SOCKETS_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/os/net/socket_address.h"

namespace xla_like {

// An option that does not apply to the socket's family has no effect.
void SetSocketOption(const Descriptor& socket, int level, int option, int value);

// It neither blocks nor delays small writes, and nor do the sockets that it accepts. On failure it
// is negative, and `errno` says why.
Descriptor OpenStreamSocket(const SocketAddress& address);

// A TCP caller is offered to `accept` only once it has sent something, or has failed to for some
// seconds, so silent ones take no descriptors. If it returns false, `errno` says why.
bool ListenForSpeakers(const Descriptor& socket, const SocketAddress& address);

// For a Unix socket.
bool PeerIsSameUser(int socket);

// How many descriptors the process may have.
uint64_t DescriptorLimit();
// Says that `what` takes `needed` descriptors, and what the limit is.
std::string DescriptorAdvice(absl::string_view what, int needed);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_NET_SOCKETS_H_
