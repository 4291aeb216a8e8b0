#include "xla_like/simulator/bsp.h"

#include <cmath>
#include <utility>

#include "xla_like/core/alignment.h"
#include "xla_like/core/status.h"
#include "xla_like/simulator/machine/machine.h"
#include "xla_like/simulator/network/collective_pricer.h"

namespace xla_like::simulator {
namespace {

constexpr int64_t kElementBytes = 4;

double Between(double inner, double outer, double part) {
  return std::pow(inner, 1 - part) * std::pow(outer, part);
}

Machine MachineOf(const BspCase& bsp) {
  Machine machine;
  machine.add_algorithms("recursive-doubling");
  if (bsp.bytes > 0) machine.add_algorithms("shards:halving-doubling");
  for (int level = 0, bits_below = 0; level < bsp.depth; ++level) {
    const int bits = CeilDiv(bsp.rank_bits * (level + 1), bsp.depth);
    const double part = 1.0 * bits / bsp.rank_bits;
    Network& network = *machine.add_networks();
    network.set_name(absl::StrCat("level ", level + 1));
    network.set_size(int64_t{1} << (bits - std::exchange(bits_below, bits)));
    network.set_latency_seconds(Between(bsp.sync_seconds, bsp.outer_sync_seconds, part));
    network.set_bytes_per_second(Between(bsp.bytes_per_second, bsp.outer_bytes_per_second, part));
    network.set_crossing_seconds(level == 0 ? 0 : bsp.cross_seconds);
    network.set_latency_growth(bsp.latency_growth);
    network.set_reduces(bsp.switches_reduce);
    // A rank handles one message in a round.
    network.set_message_seconds(network.latency_seconds());
  }
  return machine;
}

}  // namespace

absl::StatusOr<BspTime> PredictBsp(const BspCase& bsp) {
  if (bsp.rank_bits > kMaxBspRankBits || bsp.depth < 1 || bsp.depth > bsp.rank_bits) {
    return InvalidArgument("expected up to 2^", kMaxBspRankBits, " ranks, in groups of 2 or more");
  }
  const int ranks = 1 << bsp.rank_bits;
  const Machine machine = MachineOf(bsp);
  XL_ASSIGN_OR_RETURN(const Topology topology, Topology::Create(machine, "", ranks));
  XL_ASSIGN_OR_RETURN(const CollectivePricer pricer, CollectivePricer::Create(machine, topology));
  const Request request = {bsp.bytes > 0 ? OperationKind::kAllReduce : OperationKind::kBarrier,
                           CeilDiv(bsp.bytes, kElementBytes), kElementBytes};
  XL_ASSIGN_OR_RETURN(const CollectiveCost cost, pricer.Price(Groups::Everyone(topology), request));
  const double any_straggles = 1 - std::pow(1 - bsp.straggler_probability, ranks);
  Split time{.compute =
                 bsp.work / ranks / bsp.rate * (1 + any_straggles * (bsp.straggler_slowdown - 1))};
  time.Add({.latency = cost.latency_seconds, .network = cost.bandwidth_seconds}, bsp.supersteps);
  return BspTime{time, topology.text(), cost.algorithm};
}

}  // namespace xla_like::simulator
