// The groups of a collective, placed on a topology.

#ifndef XLA_LIKE_SIMULATOR_NETWORK_GROUPS_H_
#define XLA_LIKE_SIMULATOR_NETWORK_GROUPS_H_

#include <span>
#include <vector>

#include "xla_like/core/clique.h"
#include "xla_like/simulator/machine/topology.h"

namespace xla_like::simulator {

// Its ranks are numbered by position, as a library that knows the wiring would number them.
struct Group {
  int size = 1;
  std::vector<int> positions;  // Ascending. Empty if it is all of them.
  int root = 0;
  // How far it extends along each axis of the topology. Empty if it is not a box.
  std::vector<Axis> box;
};

struct Groups {
  static Groups Place(std::span<const CliqueKey* const> cliques, const Topology& topology);
  static Groups Everyone(const Topology& topology);

  std::vector<Group> groups;  // None is larger than the first.
  // Whether they are boxes of one shape that fill the topology, and no route leaves its box. The
  // first then stands for all.
  bool repeat = false;
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_NETWORK_GROUPS_H_
