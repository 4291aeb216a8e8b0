#include "xla_like/simulator/network/wiring.h"

#include <cmath>

#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulator {
namespace {

// Between two measured sizes it follows a straight line on logarithmic scales.
double RateOf(const Network& network, OperationKind kind, double bytes) {
  const Network::MeasuredRate *below = nullptr, *above = nullptr;
  for (const Network::MeasuredRate& rate : network.measured_rates()) {
    if (rate.collective() != OperationKindName(kind)) continue;
    if (rate.bytes() <= bytes && (!below || rate.bytes() > below->bytes())) below = &rate;
    if (rate.bytes() > bytes && (!above || rate.bytes() < above->bytes())) above = &rate;
  }
  if (!below && !above) return network.bytes_per_second();
  if (!below || !above) return (below ? below : above)->bytes_per_second();
  const double part = std::log(bytes / below->bytes()) / std::log(above->bytes() / below->bytes());
  return below->bytes_per_second() *
         std::pow(above->bytes_per_second() / below->bytes_per_second(), part);
}

}  // namespace

std::vector<Wires> WiresOf(const Machine& machine, const Topology& topology,
                           std::span<const Axis> box, const Request& request, int group_size) {
  std::vector<Wires> axes;
  for (const Axis& part : box) {
    const Network& network = machine.networks(part.network);
    double members = 1, boxes_inside = 1;
    for (size_t i = 0; i < box.size(); ++i) {
      const int length = topology.axes()[i].length;
      if (box[i].network == part.network) members *= length;
      if (box[i].network < part.network) boxes_inside *= 1.0 * length / box[i].length;
    }
    const schedules::LinkCost link = {
        Links::Quantize(network.latency_seconds() *
                        (1 + network.latency_growth() * std::log2(members))),
        RateOf(network, request.kind, request.Bytes(group_size)), network.message_seconds()};
    axes.push_back({.axis = {part.length, part.wiring, link, network.shared_by_group()},
                    .network = part.network,
                    .crossing_seconds = Links::Quantize(network.crossing_seconds()),
                    .outside_users = static_cast<int>(std::lround(boxes_inside))});
  }
  return axes;
}

}  // namespace xla_like::simulator
