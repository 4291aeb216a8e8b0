// Prices collectives on one topology of one machine.

#ifndef XLA_LIKE_SIMULATOR_NETWORK_COLLECTIVE_PRICER_H_
#define XLA_LIKE_SIMULATOR_NETWORK_COLLECTIVE_PRICER_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/simulator/machine/topology.h"
#include "xla_like/simulator/network/collective_cost.h"
#include "xla_like/simulator/network/groups.h"

namespace xla_like::simulator {

// Names the all-reduce or barrier that switches do themselves. All other names are the runtime's.
inline constexpr char kInSwitch[] = "in-switch";

struct Alternative {
  std::string name;
  std::optional<CollectiveCost> cost;  // As Try gives it.
};

class CollectivePricer {
 public:
  // `machine` outlives the pricer. An `algorithm` runs whatever it can. The rest goes to the
  // machine's `algorithms`, or else to the runtime's own selection.
  static absl::StatusOr<CollectivePricer> Create(const Machine& machine, Topology topology,
                                                 const std::string& algorithm = "",
                                                 bool collapse = true);

  const Topology& topology() const { return topology_; }

  absl::StatusOr<CollectiveCost> Price(const Groups& groups, const Request& request) const;
  // Of a permute, or of a send on each source.
  CollectiveCost PricePairs(std::span<const DevicePair> pairs, const Request& request) const;

  // Empty if the algorithm cannot run the request, or would take long to simulate. An empty name
  // is the runtime's own choice.
  std::optional<CollectiveCost> Try(const std::string& name, const Groups& groups,
                                    const Request& request) const;
  // Every algorithm that can run the request, the fastest first.
  std::vector<Alternative> Compare(const Groups& groups, const Request& request) const;

 private:
  struct Effort {
    bool collapse;
    int64_t max_steps;
  };

  CollectivePricer(const Machine& machine, Topology topology, std::string algorithm, bool collapse)
      : machine_(&machine),
        topology_(std::move(topology)),
        algorithm_(std::move(algorithm)),
        collapse_(collapse) {}

  bool CanRun(const std::string& name, const Groups& groups, OperationKind kind) const;
  absl::StatusOr<std::pair<std::string, CollectiveCost>> Choose(const Groups& groups,
                                                                const Request& request) const;
  absl::StatusOr<CollectiveCost> PriceWith(const std::string& name, const Groups& groups,
                                           const Request& request, Effort effort) const;

  const Machine* machine_;
  Topology topology_;
  std::string algorithm_;
  bool collapse_;
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_NETWORK_COLLECTIVE_PRICER_H_
