#include "xla_like/runtime/arena_packing.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {
namespace {

// Placing the largest first packs best but is quadratic, so only this many blocks get it.
constexpr size_t kMaxPlacedBySize = 1024;

using Blocks = std::span<const TimedBlock>;
using Indices = std::vector<int32_t>;

// The heap deals in whole cache lines.
int64_t Footprint(const TimedBlock& block) { return RoundUp(block.bytes, kCacheLineBytes); }

int64_t PlacedAlignment(const TimedBlock& block) {
  return block.bytes >= kCacheLineBytes ? kCacheLineBytes : block.alignment;
}

template <typename Key>
Indices SortedBy(std::span<const int32_t> indices, Key key) {
  std::vector<std::pair<int64_t, int32_t>> keyed;
  keyed.reserve(indices.size());
  for (int32_t index : indices) keyed.emplace_back(key(index), index);
  std::sort(keyed.begin(), keyed.end());
  Indices sorted;
  sorted.reserve(keyed.size());
  for (const auto& entry : keyed) sorted.push_back(entry.second);
  return sorted;
}

Indices LargestFirst(Blocks blocks) {
  Indices all(blocks.size());
  std::iota(all.begin(), all.end(), 0);
  Indices sorted = SortedBy(all, [&](int32_t index) { return -blocks[index].bytes; });
  while (!sorted.empty() && blocks[sorted.back()].bytes == 0) sorted.pop_back();
  return sorted;
}

// A best-fit heap that grows at its top.
class Heap {
 public:
  int64_t Allocate(int64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) {
      top_ += bytes;
      peak_ = std::max(peak_, top_);
      return top_ - bytes;
    }
    const auto [size, offset] = *fit;
    Remove(by_offset_.find(offset));
    if (size > bytes) Insert(offset + bytes, size - bytes);
    return offset;
  }

  void Free(int64_t offset, int64_t bytes) {
    if (auto after = by_offset_.find(offset + bytes); after != by_offset_.end()) {
      bytes += after->second;
      Remove(after);
    }
    if (const auto above = by_offset_.lower_bound(offset); above != by_offset_.begin()) {
      if (const auto before = std::prev(above); before->first + before->second == offset) {
        offset = before->first;
        bytes += before->second;
        Remove(before);
      }
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      Insert(offset, bytes);
    }
  }

  int64_t peak() const { return peak_; }

 private:
  void Insert(int64_t offset, int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
  void Remove(std::map<int64_t, int64_t>::iterator gap) {
    by_size_.erase({gap->second, gap->first});
    by_offset_.erase(gap);
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t top_ = 0;
  int64_t peak_ = 0;
};

// Allocates and frees the `chosen` blocks in the order of time, above what `packing` holds.
void PlaceByTime(Blocks blocks, std::span<const int32_t> chosen, Packing& packing) {
  if (chosen.empty()) return;
  const Indices by_first = SortedBy(chosen, [&](int32_t index) { return blocks[index].first; });
  const Indices by_last = SortedBy(chosen, [&](int32_t index) { return blocks[index].last; });
  const int64_t floor = RoundUp(packing.arena_bytes, kCacheLineBytes);
  Heap heap;
  auto dying = by_last.begin();
  for (int32_t index : by_first) {
    for (; blocks[*dying].last < blocks[index].first; ++dying) {
      heap.Free(packing.places[*dying].offset - floor, Footprint(blocks[*dying]));
    }
    packing.places[index].offset = floor + heap.Allocate(Footprint(blocks[index]));
  }
  packing.arena_bytes = floor + heap.peak();
}

// A vacancy, or the arena, with the blocks placed in it so far.
class Region {
 public:
  struct Gap {
    int64_t offset = 0;
    int64_t bytes = std::numeric_limits<int64_t>::max();
  };

  Region(int32_t vacancy, const TimedBlock& extent) : vacancy_(vacancy), extent_(extent) {}

  int32_t vacancy() const { return vacancy_; }

  // The smallest gap that holds `block` for all its life. Its size is the maximum if there is none.
  Gap TightestGap(const TimedBlock& block) const {
    Gap best;
    if (block.first < extent_.first || block.last > extent_.last ||
        block.alignment > extent_.alignment) {
      return best;
    }
    const int64_t mask = PlacedAlignment(block) - 1;
    int64_t start = 0;
    const auto consider = [&](int64_t end) {
      if (end - start >= block.bytes && end - start < best.bytes) best = {start, end - start};
    };
    for (const Tenant& tenant : tenants_) {
      if (tenant.last < block.first || block.last < tenant.first) continue;
      consider(tenant.offset);
      start = std::max(start, (tenant.end + mask) & ~mask);
    }
    consider(extent_.bytes);
    return best;
  }

  void Add(const TimedBlock& block, int64_t offset) {
    const auto after = std::partition_point(tenants_.begin(), tenants_.end(),
                                            [&](const Tenant& t) { return t.offset < offset; });
    tenants_.insert(after, {offset, offset + block.bytes, block.first, block.last});
  }

 private:
  struct Tenant {
    int64_t offset, end;
    int32_t first, last;
  };

  int32_t vacancy_;
  TimedBlock extent_;
  std::vector<Tenant> tenants_;  // By offset.
};

void PlaceBySize(Blocks blocks, std::span<const int32_t> largest_first, Blocks vacancies,
                 Packing& packing) {
  std::vector<Region> regions;
  for (int32_t index : LargestFirst(vacancies)) {
    if (regions.size() < kMaxPlacedBySize) regions.emplace_back(index, vacancies[index]);
  }
  regions.emplace_back(Packing::kArena, TimedBlock{.bytes = std::numeric_limits<int64_t>::max() - 1,
                                                   .alignment = kCacheLineBytes,
                                                   .last = std::numeric_limits<int32_t>::max()});
  for (int32_t index : largest_first) {
    const TimedBlock& block = blocks[index];
    Region* home = &regions.back();
    Region::Gap best;
    for (Region& region : regions) {
      if (const Region::Gap gap = region.TightestGap(block); gap.bytes < best.bytes) {
        best = gap;
        home = &region;
      }
    }
    home->Add(block, best.offset);
    packing.places[index] = {home->vacancy(), best.offset};
    if (home->vacancy() == Packing::kArena) {
      packing.arena_bytes = std::max(packing.arena_bytes, best.offset + block.bytes);
    }
  }
}

Packing PackInOrder(Blocks blocks, std::span<const int32_t> order, size_t num_by_size,
                    Blocks vacancies) {
  num_by_size = std::min(order.size(), num_by_size);
  Packing packing{.places = std::vector<Packing::Place>(blocks.size())};
  PlaceBySize(blocks, order.first(num_by_size), vacancies, packing);
  PlaceByTime(blocks, order.subspan(num_by_size), packing);
  return packing;
}

// Blocks that nearly fill the largest vacancy take turns with it best if they all count as that
// large, and are placed in the order of time. Null if there are not several.
std::optional<Packing> PackAsEquals(Blocks blocks, Indices largest_first, Blocks vacancies) {
  if (vacancies.empty()) return std::nullopt;
  const int64_t bytes = std::ranges::max(vacancies, {}, &TimedBlock::bytes).bytes;
  const auto first_within = [&](int64_t limit) {
    return std::ranges::partition_point(largest_first,
                                        [&](int32_t index) { return blocks[index].bytes > limit; });
  };
  const std::span<int32_t> equals(first_within(bytes), first_within(bytes - bytes / 8));
  if (equals.size() < 2) return std::nullopt;
  std::vector<TimedBlock> enlarged(blocks.begin(), blocks.end());
  for (const int32_t index : equals) enlarged[index].bytes = bytes;
  std::ranges::copy(SortedBy(equals, [&](int32_t index) { return blocks[index].first; }),
                    equals.begin());
  return PackInOrder(enlarged, largest_first, kMaxPlacedBySize, vacancies);
}

}  // namespace

Packing PackArena(Blocks blocks, Blocks vacancies) {
  const Indices sorted = LargestFirst(blocks);
  Packing best = PackInOrder(blocks, sorted, kMaxPlacedBySize, vacancies);
  const auto consider = [&best](std::optional<Packing> other) {
    if (other && other->arena_bytes < best.arena_bytes) best = *std::move(other);
  };
  consider(PackInOrder(blocks, sorted, 0, {}));
  consider(PackAsEquals(blocks, sorted, vacancies));
  return best;
}

}  // namespace xla_like::runtime
