// Sets up tcp links, for a whole clique or for any of its ranks.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_CONNECT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_CONNECT_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/network/address_exchange.h"
#include "xla_like/backends/cpu/collectives/tcp/tcp_link.h"

namespace xla_like::tcp {

using TcpLinks = std::vector<std::unique_ptr<TcpLink>>;

// Returns a link for each of `own_peers`, once all the peers of the exchange's roster have been
// asked for, here or elsewhere. `link_options` is empty, or has an entry for each link.
absl::StatusOr<TcpLinks> ConnectLinks(const network::AddressExchange& exchange,
                                      std::span<const int> own_peers,
                                      std::span<const LinkOptions> link_options = {});

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_CONNECT_H_
