// Where the ranks of a clique are.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_PLACEMENT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_PLACEMENT_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/backends/cpu/collectives/network/link_probe.h"
#include "xla_like/core/schedules/topology.h"

namespace xla_like::hierarchy {

class Placement {
 public:
  // For each rank, the lowest rank on its host, and the names of the groups that hold it, outermost
  // first. A host is where its lowest rank says it is.
  Placement(std::span<const int> hosts, std::span<const std::vector<std::string>> locations);

  std::string ToString() const;
  static absl::StatusOr<Placement> Parse(absl::string_view text, int num_ranks);

  int HostOf(int rank) const { return paths_[rank].back(); }
  // In rank order.
  std::vector<int> RanksOn(int host) const;
  bool IsOneHost() const { return RanksOn(0).size() == paths_.size(); }

  // One for each level on which some group has several members, outermost first.
  std::vector<network::Sample> NetworkSamples() const;
  // `measured` has the figures for those samples. Without it, they are typical ones.
  schedules::Topology MakeTopology(std::span<const schedules::Axis> measured = {}) const;

 private:
  Placement() = default;

  // The members of the first group on `level` that has several; empty if none does.
  std::vector<int> SeveralMembers(size_t level) const;

  // For each rank, its group on every level, each named by its lowest rank. The last is the host.
  std::vector<std::vector<int>> paths_;
};

}  // namespace xla_like::hierarchy

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_PLACEMENT_H_
