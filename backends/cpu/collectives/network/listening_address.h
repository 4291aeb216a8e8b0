// Where a network backend listens.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LISTENING_ADDRESS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LISTENING_ADDRESS_H_

#include "absl/status/statusor.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/os/net/socket_address.h"

namespace xla_like::network {

// Beyond loopback, it needs a token.
absl::StatusOr<SocketAddress> ListeningAddress(const CollectivesOptions& options);

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LISTENING_ADDRESS_H_
