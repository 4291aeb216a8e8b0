// Resolves replica groups and source-target pairs to a plan's cliques, once for each spelling.

#ifndef XLA_LIKE_RUNTIME_GROUPING_TABLE_H_
#define XLA_LIKE_RUNTIME_GROUPING_TABLE_H_

#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

class GroupingTable {
 public:
  explicit GroupingTable(Plan& plan);

  // An index into Plan::groupings.
  absl::StatusOr<int32_t> Resolve(const HloInstruction& instruction);

 private:
  using Spelling = std::tuple<GroupMode, const IdLists*, std::vector<std::pair<int64_t, int64_t>>>;

  int32_t InternClique(const CliqueKey& clique);
  absl::StatusOr<Grouping> Expand(const HloInstruction& instruction);

  Plan& plan_;
  std::map<Spelling, int32_t> groupings_;
  std::map<CliqueKey, int32_t> cliques_;
};

// Who sends to whom, by source.
std::vector<DevicePair> PairsOf(const Plan& plan, const Grouping& grouping);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_GROUPING_TABLE_H_
