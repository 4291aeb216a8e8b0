// Measures links while a clique connects, for the choice of algorithms.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_PROBE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_PROBE_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/network/address_exchange.h"
#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/core/schedules/topology.h"

namespace xla_like::network {

// A few peers that stand for one level of the network. First one sends to the others, and then all
// to all, which shows how much their paths share.
using Sample = std::vector<int>;

// Two to four of `size` members, some of which are apart whether neighbours are close or not.
Sample SampleOf(int size);

// Every peer calls it with the same samples, before any other use of its links, and gets the same
// figures, as the link and the crowding of an axis. `links` are those of `own_peers`, and
// `exchange` is the one that connected them. After an error they have failed.
absl::StatusOr<std::vector<schedules::Axis>> MeasureLinks(
    std::span<const Sample> samples, const AddressExchange& exchange,
    std::span<const int> own_peers, std::span<const std::unique_ptr<Link>> links);

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_PROBE_H_
