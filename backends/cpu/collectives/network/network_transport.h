// Runs operations as schedules over a link.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_NETWORK_TRANSPORT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_NETWORK_TRANSPORT_H_

#include <memory>

#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/backends/cpu/collectives/transport.h"
#include "xla_like/core/clique.h"
#include "xla_like/core/schedules/selection.h"

namespace xla_like::network {

// All the ranks must have equal selectors. A frame of `link` must hold its header, and 8 bytes for
// each rank.
std::unique_ptr<Transport> MakeNetworkTransport(const CliqueKey& clique, RankId rank,
                                                const schedules::AlgorithmSelector& selector,
                                                std::unique_ptr<Link> link);

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_NETWORK_TRANSPORT_H_
