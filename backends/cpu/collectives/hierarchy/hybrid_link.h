// A link that uses shared memory inside a host, and the network between hosts.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HYBRID_LINK_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HYBRID_LINK_H_

#include <memory>
#include <span>

#include "xla_like/backends/cpu/collectives/hierarchy/host_port.h"
#include "xla_like/backends/cpu/collectives/network/link.h"

namespace xla_like::hierarchy {

// Peer i of `port` is peer `neighbours[i]` of `network`, which joins all `num_peers`, and whose
// sleeps end when the port's bell rings.
std::unique_ptr<network::Link> MakeHybridLink(std::unique_ptr<HostPort> port,
                                              std::span<const int> neighbours,
                                              std::unique_ptr<network::Link> network,
                                              int num_peers);

}  // namespace xla_like::hierarchy

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HYBRID_LINK_H_
