// A backend that runs schedules over one kind of link.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_COLLECTIVES_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_COLLECTIVES_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/network/address_exchange.h"
#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/schedules/selection.h"

namespace xla_like::network {

using Links = std::vector<std::unique_ptr<Link>>;

// Returns a link for each of `own_peers`.
using LinkConnector = absl::StatusOr<Links> (*)(const AddressExchange& exchange,
                                                std::span<const int> own_peers);

absl::StatusOr<std::unique_ptr<Collectives>> CreateLinkCollectives(std::string name,
                                                                   LinkConnector connect,
                                                                   CollectivesOptions options);

// The two ends of such a backend's Connect. The exchange refers to `options` and `watch`.
AddressExchange ExchangeFor(absl::string_view backend, const schedules::AlgorithmSelector& selector,
                            const CollectivesOptions& options, const CliqueKey& clique,
                            const std::string& id, ConnectWatch& watch);
absl::StatusOr<Communicators> MakeCommunicators(const AddressExchange& exchange,
                                                std::span<const int> own_peers,
                                                const schedules::AlgorithmSelector& selector,
                                                Links links);

// What a frame holds: a power of two, and a little for a header. Many peers get
// smaller frames, to bound the memory.
int64_t FrameBytesFor(int num_peers);

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_LINK_COLLECTIVES_H_
