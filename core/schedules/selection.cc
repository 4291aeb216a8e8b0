#include "xla_like/core/schedules/selection.h"

#include <vector>

#include "absl/strings/str_join.h"
#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/status.h"

namespace xla_like::schedules {
namespace {

// Up to this size, a frame costs more than the bytes in it.
constexpr int64_t kSmallBytes = 128 << 10;
// Beyond this size, the data fills so many frames that fewer rounds save nothing.
constexpr int64_t kMediumBytes = 512 << 10;
// Up to this many ranks, one rank can afford a frame for each of the others; or all of them can.
constexpr int kStarRanks = 8;
constexpr int kDirectRanks = 4;

std::string ListAlgorithms(bool rank_order_only) {
  std::vector<absl::string_view> names;
  for (const Algorithm* algorithm : kAlgorithms) {
    if (algorithm->keeps_rank_order || !rank_order_only) names.push_back(algorithm->name);
  }
  return absl::StrJoin(names, ", ");
}

const Algorithm& SelectTree(int num_ranks, int64_t bytes, bool rank_order) {
  if (rank_order || (num_ranks <= kStarRanks && bytes <= kSmallBytes)) return kStar;
  // A chain takes a frame's time for each rank to fill.
  return bytes / num_ranks <= kMediumBytes ? kBinomialTree : kChain;
}

const Algorithm& SelectForShares(int num_ranks, int64_t whole_bytes, bool rank_order, bool widens) {
  if (num_ranks <= 2 || rank_order) return kDirect;
  if (whole_bytes <= kMediumBytes) return num_ranks <= kDirectRanks ? kDirect : kHalvingDoubling;
  // Only the direct algorithm sends no partial results.
  return widens ? kDirect : kRing;
}

}  // namespace

absl::StatusOr<AlgorithmSelector> AlgorithmSelector::Create(absl::string_view algorithm,
                                                            bool reproducible) {
  if (algorithm.empty()) return AlgorithmSelector(nullptr, reproducible);
  for (const Algorithm* known : kAlgorithms) {
    if (known->name != algorithm) continue;
    if (known->keeps_rank_order || !reproducible) return AlgorithmSelector(known, reproducible);
    return InvalidArgument("the algorithm \"", algorithm,
                           "\" does not reduce in rank order, so it ",
                           "cannot be reproducible; these can: ", ListAlgorithms(true));
  }
  return InvalidArgument("unknown algorithm \"", algorithm,
                         "\"; the algorithms are: ", ListAlgorithms(false));
}

const Algorithm& AlgorithmSelector::Select(OperationKind kind, int num_ranks, int64_t unit_bytes,
                                           bool widens) const {
  if (forced_ != nullptr && forced_->supports(kind)) return *forced_;
  const bool rank_order = reproducible_ && Reduces(kind);
  switch (kind) {
    case OperationKind::kAllReduce:
    case OperationKind::kBarrier:
      if (num_ranks <= 2) return kExchange;
      if (unit_bytes <= kSmallBytes) return SelectTree(num_ranks, unit_bytes, rank_order);
      return SelectForShares(num_ranks, unit_bytes, rank_order, widens);
    case OperationKind::kReduceScatter:
    case OperationKind::kAllGather:
      return SelectForShares(num_ranks, unit_bytes * num_ranks, rank_order, widens);
    case OperationKind::kReduce:
    case OperationKind::kBroadcast:
      return SelectTree(num_ranks, unit_bytes, rank_order);
    default:
      return kPairwise;
  }
}

std::string AlgorithmSelector::ToString() const {
  return absl::StrCat("algorithm ", forced_ == nullptr ? "by size" : forced_->name,
                      reproducible_ ? ", reproducible" : "");
}

}  // namespace xla_like::schedules
