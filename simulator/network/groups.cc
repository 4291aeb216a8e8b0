#include "xla_like/simulator/network/groups.h"

#include <algorithm>
#include <utility>

namespace xla_like::simulator {
namespace {

using schedules::Wiring;

// Fills in the box, and returns whether routes between the members stay in it.
bool FindBox(const Topology& topology, Group& group) {
  bool keeps_routes = true;
  int stride = topology.size();
  double volume = 1;
  for (const Axis& axis : topology.axes()) {
    stride /= axis.length;
    std::vector<int> used;
    used.reserve(group.size);
    for (int position : group.positions) used.push_back(position / stride % axis.length);
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    Axis& part = group.box.emplace_back(axis);
    part.length = static_cast<int>(used.size());
    volume *= part.length;
    if (axis.wiring == Wiring::kSwitch || part.length == axis.length) continue;
    const int span = used.back() - used.front();
    const bool goes_round = axis.wiring == Wiring::kRing && 2 * span >= axis.length;
    if (!goes_round) part.wiring = Wiring::kLine;
    keeps_routes &= span + 1 == part.length && !goes_round;
  }
  if (volume != group.size) group.box.clear();
  return keeps_routes && volume == group.size;
}

}  // namespace

Groups Groups::Place(std::span<const CliqueKey* const> cliques, const Topology& topology) {
  if (cliques[0]->size() == topology.size()) {
    Groups everyone = Everyone(topology);
    everyone.groups[0].root = topology.PositionOf(cliques[0]->devices()[0].value());
    return everyone;
  }
  Groups placed{.repeat = cliques.size() * cliques[0]->size() == topology.size()};
  for (const CliqueKey* clique : cliques) {
    Group group{.size = clique->size()};
    for (DeviceId device : clique->devices()) {
      group.positions.push_back(topology.PositionOf(device.value()));
    }
    const int root = group.positions[0];
    std::ranges::sort(group.positions);
    group.root = std::ranges::lower_bound(group.positions, root) - group.positions.begin();
    placed.repeat &= FindBox(topology, group);
    const Group& first = placed.groups.empty() ? group : placed.groups[0];
    placed.repeat &= group.box == first.box && group.root == first.root;
    placed.groups.push_back(std::move(group));
  }
  std::iter_swap(placed.groups.begin(), std::ranges::max_element(placed.groups, {}, &Group::size));
  return placed;
}

Groups Groups::Everyone(const Topology& topology) {
  return {{{.size = topology.size(), .box = topology.axes()}}, /*repeat=*/true};
}

}  // namespace xla_like::simulator
