#include "xla_like/runtime/grouping_table.h"

#include "xla_like/core/status.h"

namespace xla_like::runtime {

GroupingTable::GroupingTable(Plan& plan) : plan_(plan) {
  InternClique(CliqueKey::FirstDevices(plan.grid.size()));
}

int32_t GroupingTable::InternClique(const CliqueKey& clique) {
  const auto [entry, is_new] = cliques_.try_emplace(clique, plan_.cliques.size());
  if (is_new) plan_.cliques.push_back(clique);
  return entry->second;
}

absl::StatusOr<Grouping> GroupingTable::Expand(const HloInstruction& instruction) {
  XL_ASSIGN_OR_RETURN(const std::vector<CliqueKey> groups, ExpandGroups(instruction, plan_.grid));
  Grouping grouping{.members = std::vector<Grouping::Member>(plan_.grid.size())};
  std::vector<int32_t> ranks(plan_.grid.size());
  for (const CliqueKey& group : groups) {
    grouping.cliques.push_back(InternClique(group));
    for (int rank = 0; rank < group.size(); ++rank) {
      grouping.members[group.devices()[rank].value()].clique = grouping.cliques.back();
      ranks[group.devices()[rank].value()] = rank;
    }
  }
  if (instruction.collective().source_target_pairs.empty()) return grouping;
  XL_ASSIGN_OR_RETURN(const std::vector<DevicePair> pairs, ExpandPairs(instruction, plan_.grid));
  for (const auto [source, target] : pairs) {
    grouping.members[source.value()].target = ranks[target.value()];
    grouping.members[target.value()].source = ranks[source.value()];
  }
  return grouping;
}

absl::StatusOr<int32_t> GroupingTable::Resolve(const HloInstruction& instruction) {
  const Collective& collective = instruction.collective();
  Spelling spelling(GroupModeOf(instruction), collective.replica_groups.get(),
                    collective.source_target_pairs);
  if (const auto known = groupings_.find(spelling); known != groupings_.end()) return known->second;
  XL_ASSIGN_OR_RETURN(Grouping grouping, Expand(instruction));
  plan_.groupings.push_back(std::move(grouping));
  return groupings_[std::move(spelling)] = static_cast<int32_t>(plan_.groupings.size() - 1);
}

std::vector<DevicePair> PairsOf(const Plan& plan, const Grouping& grouping) {
  std::vector<DevicePair> pairs;
  for (int device = 0; device < grouping.members.size(); ++device) {
    const Grouping::Member& member = grouping.members[device];
    if (member.target == kNone) continue;
    pairs.push_back({DeviceId(device), plan.cliques[member.clique].devices()[member.target]});
  }
  return pairs;
}

}  // namespace xla_like::runtime
