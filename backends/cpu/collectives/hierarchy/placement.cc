#include "xla_like/backends/cpu/collectives/hierarchy/placement.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "xla_like/core/status.h"

namespace xla_like::hierarchy {
namespace {

// The paths have one length.
bool NamesGroupsByLowestRank(const std::vector<std::vector<int>>& paths) {
  for (int rank = 0; rank < paths.size(); ++rank) {
    const std::vector<int>& path = paths[rank];
    for (auto name = path.begin(); name != path.end(); ++name) {
      if (*name < 0 || *name > rank || !std::equal(path.begin(), name + 1, paths[*name].begin())) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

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
  if (valid && placement.paths_.size() == num_ranks && NamesGroupsByLowestRank(placement.paths_))
    return placement;
  return InvalidArgument("the store holds no placement of ", num_ranks, " ranks");
}

std::vector<int> Placement::RanksOn(int host) const {
  std::vector<int> ranks;
  for (int rank = 0; rank < paths_.size(); ++rank) {
    if (HostOf(rank) == host) ranks.push_back(rank);
  }
  return ranks;
}

std::vector<int> Placement::SeveralMembers(size_t level) const {
  std::map<int, std::vector<int>> members_by_group;
  for (int rank = 0; rank < paths_.size(); ++rank) {
    const std::vector<int>& path = paths_[rank];
    if (path[level] == rank) members_by_group[level == 0 ? 0 : path[level - 1]].push_back(rank);
  }
  for (const auto& [group, members] : members_by_group) {
    if (members.size() > 1) return members;
  }
  return {};
}

std::vector<network::Sample> Placement::NetworkSamples() const {
  std::vector<network::Sample> samples;
  for (size_t level = 0; level < paths_.front().size(); ++level) {
    const std::vector<int> members = SeveralMembers(level);
    if (members.empty()) continue;
    for (int& peer : samples.emplace_back(network::SampleOf(static_cast<int>(members.size())))) {
      peer = members[peer];
    }
  }
  return samples;
}

schedules::Topology Placement::MakeTopology(std::span<const schedules::Axis> measured) const {
  std::vector<schedules::Axis> levels(paths_.front().size(), {.link = schedules::kNetworkLink});
  for (size_t level = 0, next = 0; level < levels.size(); ++level) {
    if (next < measured.size() && !SeveralMembers(level).empty()) levels[level] = measured[next++];
    levels[level].shared_port = true;
  }
  levels.push_back({.link = schedules::kSharedMemoryLink});
  return schedules::Topology::Tree(paths_, std::move(levels));
}

}  // namespace xla_like::hierarchy
