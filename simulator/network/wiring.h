// The figures of a machine's links, for one operation.

#ifndef XLA_LIKE_SIMULATOR_NETWORK_WIRING_H_
#define XLA_LIKE_SIMULATOR_NETWORK_WIRING_H_

#include <span>
#include <vector>

#include "xla_like/simulator/machine/topology.h"
#include "xla_like/simulator/network/collective_cost.h"
#include "xla_like/simulator/network/links.h"

namespace xla_like::simulator {

// One for each axis of the topology, cut down to `box`. Boxes like it fill the rest.
std::vector<Wires> WiresOf(const Machine& machine, const Topology& topology,
                           std::span<const Axis> box, const Request& request, int group_size);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_NETWORK_WIRING_H_
