#include "xla_like/hlo/passes/gathered_fft.h"

#include <algorithm>
#include <memory>
#include <set>

#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// An all-gather's groups, looked up by device number.
class Grouping {
 public:
  Grouping(std::vector<CliqueKey> groups, int num_devices)
      : groups_(std::move(groups)), group_of_(num_devices), positions_(num_devices) {
    for (size_t group = 0; group < groups_.size(); ++group) {
      for (int position = 0; position < groups_[group].size(); ++position) {
        const int device = groups_[group].devices()[position].value();
        group_of_[device] = group;
        positions_[device] = position;
      }
    }
  }

  int size() const { return groups_[0].size(); }

  // Whether the two are different axes of one mesh.
  bool Crosses(const Grouping& other) const {
    for (int device = 0; device < std::ssize(positions_); ++device) {
      if (other.positions_[Next(device)] != other.positions_[device] ||
          positions_[other.Next(device)] != positions_[device] ||
          Next(other.Next(device)) != other.Next(Next(device))) {
        return false;
      }
    }
    return true;
  }

  bool IsBlockStart(const std::vector<double>& starts, int64_t block) const {
    return std::ranges::equal(starts, positions_, {}, {}, [block](int position) {
      return static_cast<double>(position * block);
    });
  }

  // An all-to-all names partitions or replicas, and its groups repeat along the other of the two.
  std::optional<Collective> ForAllToAll(DeviceGrid grid, bool of_partitions) const {
    std::set<std::vector<int64_t>> lists;
    for (const CliqueKey& group : groups_) {
      std::vector<int64_t> ids;
      for (const DeviceId device : group.devices()) {
        const DeviceId first = group.devices()[0];
        const int id = of_partitions ? grid.PartitionOf(device) : grid.ReplicaOf(device);
        const DeviceId expected = of_partitions ? grid.At(grid.ReplicaOf(first), id)
                                                : grid.At(id, grid.PartitionOf(first));
        if (device != expected) return std::nullopt;
        ids.push_back(id);
      }
      lists.insert(std::move(ids));
    }
    if (lists.size() * size() != (of_partitions ? grid.partitions : grid.replicas)) {
      return std::nullopt;
    }
    return Collective{
        .channel_id = of_partitions ? std::optional<int64_t>(1) : std::nullopt,
        .replica_groups = std::make_shared<const IdLists>(lists.begin(), lists.end())};
  }

 private:
  int Next(int device) const {
    return groups_[group_of_[device]].devices()[(positions_[device] + 1) % size()].value();
  }

  std::vector<CliqueKey> groups_;
  std::vector<size_t> group_of_;
  std::vector<int> positions_;
};

bool IsCrop(const HloInstruction& x) {
  return x.opcode() == kSlice && std::ranges::max(x.slice().starts) == 0 &&
         std::ranges::max(x.slice().strides) == 1;
}

bool PadsOnlyEnds(const HloInstruction& x) {
  return x.opcode() == kPad && std::ranges::all_of(x.padding(), [](const PaddingDimension& pad) {
           return pad.low == 0 && pad.interior == 0 && pad.high >= 0;
         });
}

// Takes all-gathers from `source` on back, for as long as they are axes of one mesh.
std::vector<Grouping> CollectAxes(HloInstruction* source, DeviceGrid grid, GatheredFft& match) {
  std::vector<Grouping> groupings;
  Dims gathered;
  for (;; source = source->operand(0)) {
    if (IsCrop(*source)) source = source->operand(0);
    if (source->opcode() != kAllGather || !source->shape().is_array()) return groupings;
    absl::StatusOr<std::vector<CliqueKey>> groups = ExpandGroups(*source, grid);
    if (!groups.ok() || std::ranges::count(gathered, source->dimensions()[0]) > 0) return groupings;
    Grouping grouping(*std::move(groups), grid.size());
    std::optional<Collective> spelled = grouping.ForAllToAll(grid, /*of_partitions=*/true);
    if (!spelled) spelled = grouping.ForAllToAll(grid, /*of_partitions=*/false);
    if (!spelled || grouping.size() == 1 || !std::ranges::all_of(groupings, [&](const auto& other) {
          return grouping.Crosses(other);
        })) {
      return groupings;
    }
    gathered.push_back(source->dimensions()[0]);
    match.axes.push_back({source, {grouping.size(), *spelled}});
    groupings.push_back(std::move(grouping));
  }
}

}  // namespace

std::optional<GatheredFft> GatheredFft::Match(HloInstruction* slice, DeviceGrid grid,
                                              DeviceIndices& indices) {
  GatheredFft match = {.fft = slice->operand(0), .slice = slice};
  const Shape whole = match.fft->shape();
  if (PadsOnlyEnds(*match.fft) && HasOneUse(*match.fft)) {
    match.pad = std::exchange(match.fft, match.fft->operand(0));
  }
  if (match.fft->opcode() != kFft || !HasOneUse(*match.fft) ||
      match.fft->shape().element_count() == 0) {
    return std::nullopt;
  }
  const std::vector<Grouping> groupings = CollectAxes(match.fft->operand(0), grid, match);
  bool is_by_rank = false;
  for (size_t axis = 0; axis < groupings.size(); ++axis) {
    for (int64_t dim = 0; dim < whole.rank(); ++dim) {
      const int64_t block = slice->shape().dim(dim);
      if (block * groupings[axis].size() == whole.dim(dim) &&
          groupings[axis].IsBlockStart(indices.Of(slice->operand(dim + 1)), block)) {
        match.axes[axis].sliced = dim;
        is_by_rank = true;
      }
    }
  }
  return is_by_rank ? std::optional(match) : std::nullopt;
}

}  // namespace xla_like
