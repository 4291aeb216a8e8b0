#include "xla_like/backends/cpu/collectives/hierarchy/placement.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "xla_like/core/status.h"

namespace xla_like::hierarchy {

Placement::Placement(std::span<const int> hosts,
                     std::span<const std::vector<std::string>> locations)
    : paths_(hosts.size()) {
  size_t depth = 0;
  for (int host : hosts) depth = std::max(depth, locations[host].size());
  std::map<std::vector<std::string>, int> lowest_rank;
  for (int rank = 0; rank < hosts.size(); ++rank) {
    const std::vector<std::string>& location = locations[hosts[rank]];
    std::vector<std::string> group;
    while (group.size() < depth) {
      group.push_back(group.size() < location.size() ? location[group.size()] : "");
      paths_[rank].push_back(lowest_rank.try_emplace(group, rank).first->second);
    }
    paths_[rank].push_back(hosts[rank]);
  }
}

std::string Placement::ToString() const {
  return absl::StrJoin(paths_, " ", [](std::string* text, const std::vector<int>& path) {
    text->append(absl::StrJoin(path, "/"));
  });
}

absl::StatusOr<Placement> Placement::Parse(absl::string_view text, int num_ranks) {
  Placement placement;
  bool valid = true;
  for (absl::string_view entry : absl::StrSplit(text, ' ')) {
    std::vector<int>& path = placement.paths_.emplace_back();
    for (absl::string_view name : absl::StrSplit(entry, '/')) {
      valid &= absl::SimpleAtoi(name, &path.emplace_back());
    }
    valid &= path.size() == placement.paths_.front().size();
  }
  if (valid && placement.paths_.size() == num_ranks) return placement;
  return InvalidArgument("the store holds no placement of ", num_ranks, " ranks");
}

std::vector<int> Placement::RanksOn(int host) const {
  std::vector<int> ranks;
  for (int rank = 0; rank < paths_.size(); ++rank) {
    if (HostOf(rank) == host) ranks.push_back(rank);
  }
  return ranks;
}

schedules::Topology Placement::MakeTopology() const {
  std::vector<schedules::Axis> levels(paths_.front().size(),
                                      {.link = schedules::kNetworkLink, .shared_port = true});
  levels.push_back({.link = schedules::kSharedMemoryLink});
  return schedules::Topology::Tree(paths_, std::move(levels));
}

std::vector<network::Sample> NetworkSamples(const schedules::Topology& topology) {
  std::vector<network::Sample> samples;
  for (int axis = 0; axis < topology.depth() && topology.axes()[axis].shared_port; ++axis) {
    schedules::Siblings siblings = topology.SiblingsOf(0, axis);
    while (siblings.size == 1) siblings = topology.SiblingsOf(siblings.Start(1), axis);
    for (int& member : samples.emplace_back(network::SampleOf(siblings.size))) {
      member = topology.RankAt(siblings.Start(member));
    }
  }
  return samples;
}

}  // namespace xla_like::hierarchy
