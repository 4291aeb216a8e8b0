// An all-reduce or barrier in which switches do the adding.

#ifndef XLA_LIKE_SIMULATOR_NETWORK_SWITCH_REDUCTION_H_
#define XLA_LIKE_SIMULATOR_NETWORK_SWITCH_REDUCTION_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/simulator/machine/topology.h"
#include "xla_like/simulator/network/collective_cost.h"

namespace xla_like::simulator {

// Prices an operation that the `size` ranks of a box run among themselves.
using BoxPricer = std::function<absl::StatusOr<CollectiveCost>(const std::vector<Axis>& box,
                                                               int size, const Request& request)>;

// Goes network by network. On one that reduces, each rank sends its data once and receives the sum
// once; the others use `by_schedule`. Inner networks either reduce all the data, or scatter it
// first and gather it afterwards, whichever is faster.
absl::StatusOr<CollectiveCost> PriceInSwitches(const Machine& machine, const Topology& topology,
                                               const std::vector<Axis>& box, const Request& request,
                                               const BoxPricer& by_schedule);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_NETWORK_SWITCH_REDUCTION_H_
