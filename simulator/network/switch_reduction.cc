#include "xla_like/simulator/network/switch_reduction.h"

#include <algorithm>
#include <span>

#include "xla_like/core/alignment.h"
#include "xla_like/core/status.h"
#include "xla_like/simulator/machine/machine.h"
#include "xla_like/simulator/network/collective_pricer.h"
#include "xla_like/simulator/network/wiring.h"

namespace xla_like::simulator {
namespace {

// The part of a box that lies on one network.
struct Level {
  std::vector<Axis> box;
  int size = 1;
  size_t axis = 0;  // One of its axes.
};

std::vector<Level> LevelsOf(const std::vector<Axis>& box) {
  std::vector<Level> levels;
  for (size_t i = box.size(); i-- > 0;) {
    if (box[i].length == 1) continue;
    if (levels.empty() || box[levels.back().axis].network != box[i].network) {
      levels.push_back({box, 1, i});
      for (Axis& axis : levels.back().box) axis.length = 1;
    }
    levels.back().box[i] = box[i];
    levels.back().size *= box[i].length;
  }
  return levels;
}

CollectiveCost OneAfterAnother(std::span<const CollectiveCost> phases, size_t num_axes) {
  CollectiveCost sum{.busy_seconds = std::vector<double>(2 * num_axes), .algorithm = kInSwitch};
  for (const CollectiveCost& phase : phases) {
    sum.latency_seconds += phase.latency_seconds;
    sum.bandwidth_seconds += phase.bandwidth_seconds;
    for (size_t i = 0; i < sum.busy_seconds.size(); ++i)
      sum.busy_seconds[i] += phase.busy_seconds[i];
  }
  sum.network = std::ranges::max_element(phases, {}, &CollectiveCost::seconds)->network;
  return sum;
}

CollectiveCost ThroughSwitch(const Wires& wires, const Level& level, double bytes) {
  const schedules::LinkCost& link = wires.axis.link;
  const double busy = Links::Quantize(std::max(link.frame_seconds, bytes / link.bandwidth)) *
                      (wires.axis.shared_port ? wires.outside_users : 1);
  CollectiveCost cost{link.latency + wires.crossing_seconds, std::max(0.0, busy - link.latency),
                      std::vector<double>(2 * level.box.size()), wires.network};
  cost.busy_seconds[2 * level.axis] = cost.busy_seconds[2 * level.axis + 1] = busy;
  return cost;
}

}  // namespace

absl::StatusOr<CollectiveCost> PriceInSwitches(const Machine& machine, const Topology& topology,
                                               const std::vector<Axis>& box, const Request& request,
                                               const BoxPricer& by_schedule) {
  const auto price = [&](const Level& level,
                         const Request& part) -> absl::StatusOr<CollectiveCost> {
    if (part.has_blocks() || !machine.networks(box[level.axis].network).reduces()) {
      return by_schedule(level.box, level.size, part);
    }
    return ThroughSwitch(WiresOf(machine, topology, level.box, part, level.size)[level.axis], level,
                         part.Bytes(level.size));
  };
  const std::vector<Level> levels = LevelsOf(box);
  std::vector<CollectiveCost> scattering, ways;
  Request rest = request;
  for (size_t scattered = 0; scattered < levels.size(); ++scattered) {
    std::vector<CollectiveCost> phases = scattering;
    for (const Level& level : std::span(levels).subspan(scattered)) {
      XL_ASSIGN_OR_RETURN(phases.emplace_back(), price(level, rest));
    }
    ways.push_back(OneAfterAnother(phases, box.size()));
    if (rest.count <= 1 || scattered + 1 == levels.size()) break;
    rest.count = CeilDiv(rest.count, int64_t{levels[scattered].size});
    for (OperationKind kind : {OperationKind::kReduceScatter, OperationKind::kAllGather}) {
      XL_ASSIGN_OR_RETURN(scattering.emplace_back(),
                          price(levels[scattered], {kind, rest.count, rest.width}));
    }
  }
  return *std::ranges::min_element(ways, {}, &CollectiveCost::seconds);
}

}  // namespace xla_like::simulator
