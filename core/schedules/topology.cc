#include "xla_like/core/schedules/topology.h"

#include <algorithm>
#include <map>
#include <utility>

namespace xla_like::schedules {
namespace {

// Names each group by its lowest rank, so that the order does not depend on the caller's names.
std::vector<std::vector<int>> CanonicalPaths(std::span<const std::vector<int>> paths) {
  std::map<std::vector<int>, int> lowest_rank;
  std::vector<std::vector<int>> canonical(paths.size());
  for (int rank = 0; rank < paths.size(); ++rank) {
    std::vector<int> prefix;
    for (int name : paths[rank]) {
      prefix.push_back(name);
      canonical[rank].push_back(lowest_rank.try_emplace(prefix, rank).first->second);
    }
    canonical[rank].push_back(rank);
  }
  return canonical;
}

int IndexOf(const std::vector<int>& starts, int position) {
  return static_cast<int>(std::ranges::upper_bound(starts, position) - starts.begin()) - 1;
}

}  // namespace

Topology Topology::Grid(const std::vector<Axis>& axes, std::vector<int> ranks) {
  Topology topology;
  for (const Axis& axis : axes) {
    if (axis.size > 1) topology.axes_.push_back(axis);
    topology.num_ranks_ *= axis.size;
  }
  if (topology.axes_.empty()) topology.axes_.push_back(axes.empty() ? Axis{} : axes.back());
  if (std::ranges::is_sorted(ranks)) return topology;
  std::vector<int> positions(ranks.size());
  for (int position = 0; position < ranks.size(); ++position) positions[ranks[position]] = position;
  topology.permutation_ =
      std::make_shared<Permutation>(Permutation{std::move(ranks), std::move(positions)});
  return topology;
}

Topology Topology::Tree(std::span<const std::vector<int>> paths, std::vector<Axis> levels) {
  const int num_ranks = static_cast<int>(paths.size());
  std::vector<std::vector<int>> sorted = CanonicalPaths(paths);
  std::ranges::sort(sorted);
  std::vector<std::vector<int>> starts;
  int64_t product = 1;
  for (int level = 0; level < levels.size(); ++level) {
    std::vector<int> members = {0};
    levels[level].size = 1;
    for (int position = 1, siblings = 1; position < num_ranks; ++position) {
      const std::vector<int>& before = sorted[position - 1];
      if (sorted[position][level] == before[level]) continue;
      members.push_back(position);
      siblings = level == 0 || sorted[position][level - 1] == before[level - 1] ? siblings + 1 : 1;
      levels[level].size = std::max(levels[level].size, siblings);
    }
    members.push_back(num_ranks);
    if (levels[level].size > 1) starts.push_back(std::move(members));
    product = std::min<int64_t>(product * levels[level].size, num_ranks + 1);
  }
  std::vector<int> ranks(num_ranks);
  for (int position = 0; position < num_ranks; ++position)
    ranks[position] = sorted[position].back();
  if (product == num_ranks) return Grid(levels, std::move(ranks));
  Topology topology = Grid({}, std::move(ranks));
  std::erase_if(levels, [](const Axis& axis) { return axis.size == 1; });
  topology.num_ranks_ = num_ranks;
  topology.axes_ = std::move(levels);
  topology.starts_ = std::make_shared<std::vector<std::vector<int>>>(std::move(starts));
  return topology;
}

int Topology::RankAt(int position) const {
  if (!strides_.empty()) {
    int rest = std::exchange(position, 0);
    for (int axis = depth() - 1; axis >= 0; rest /= axes_[axis--].size) {
      position += rest % axes_[axis].size * strides_[axis];
    }
  }
  return permutation_ == nullptr ? position : permutation_->ranks[position];
}

int Topology::PositionOf(int rank) const {
  const int unrotated = permutation_ == nullptr ? rank : permutation_->positions[rank];
  if (strides_.empty()) return unrotated;
  int position = 0;
  for (int axis = 0; axis < depth(); ++axis) {
    position = position * axes_[axis].size + unrotated / strides_[axis] % axes_[axis].size;
  }
  return position;
}

Siblings Topology::SiblingsOf(int position, int axis) const {
  if (regular()) {
    int width = 1;
    for (int inner = axis + 1; inner < depth(); ++inner) width *= axes_[inner].size;
    const int size = axes_[axis].size;
    const int offset = position % (size * width);
    return {.size = size, .self = offset / width, .first = position - offset, .width = width};
  }
  const std::vector<int>& members = (*starts_)[axis];
  int begin = 0;
  int end = static_cast<int>(members.size()) - 1;
  if (axis > 0) {
    const std::vector<int>& parents = (*starts_)[axis - 1];
    const int parent = IndexOf(parents, position);
    begin = IndexOf(members, parents[parent]);
    end = IndexOf(members, parents[parent + 1]);
  }
  return {
      .size = end - begin, .self = IndexOf(members, position) - begin, .starts = &members[begin]};
}

Topology::Mesh Topology::mesh() const {
  int end = regular() ? depth() : 0;
  while (end > 0 && axes_[end - 1].wiring == Wiring::kSwitch) --end;
  int first = end;
  while (first > 0 && axes_[first - 1].wiring != Wiring::kSwitch) --first;
  return {first, end - first};
}

Topology Topology::Rotated(int turns) const {
  Topology rotated = *this;
  if (turns == 0) return rotated;
  for (int axis = 0; strides_.empty() && axis < depth(); ++axis) {
    rotated.strides_.push_back(SiblingsOf(0, axis).width);
  }
  const auto rotate = [&, run = mesh()](auto& list) {
    const auto first = list.begin() + run.first;
    std::rotate(first, first + turns, first + run.size);
  };
  rotate(rotated.axes_);
  rotate(rotated.strides_);
  return rotated;
}

Topology Topology::Flattened() const {
  Axis all = axes_.front();
  all.size = num_ranks_;
  all.wiring = Wiring::kSwitch;
  if (all.shared_port) all.link.bandwidth *= static_cast<double>(axes_.front().size) / num_ranks_;
  return Grid({all});
}

}  // namespace xla_like::schedules
