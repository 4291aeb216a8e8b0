#include "xla_like/backends/cpu/kernels/fft/chain_layout.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include "xla_like/backends/cpu/kernels/fft/tile_transform.h"

namespace xla_like::kernels::fft {
namespace {

// What may stay in cache between two passes, and how little is not worth cutting into pieces.
constexpr int64_t kMaxSlabBytes = 4 << 20;
constexpr int64_t kSmallArrayBytes = 256 << 10;

// Costs of an element, in units of what turning it between lanes and runs costs.
constexpr double kScalarMoveCost = 5;
constexpr double kTransformCost = 8;
constexpr double kMemoryPassCost = 6;

// One side of an array. It can use vectors if the innermost digit is its lane or in its axis.
struct Side {
  Digit lane;
  Digits axis;
};

class Planner {
 public:
  Planner(const Chain& chain, bool may_grow)
      : chain_(chain),
        may_grow_(may_grow),
        tree_(chain.digits),
        passes_(chain.passes),
        in_line_(kLineBytes / chain.element_bytes) {}

  ChainLayout Run() && {
    ChooseLanes();
    for (size_t index = 0; index < passes_.size(); ++index) ChooseBand(index);
    for (size_t begin = 0; begin < passes_.size(); begin = layout_.stages.back().end) {
      layout_.stages.push_back(LongestStage(begin));
    }
    AddEnd(chain_.input, passes_.front().type == FftType::kRfft);
    for (const StageLayout& stage : layout_.stages) {
      for (size_t index = stage.begin; index < stage.end; ++index) {
        if (index > 0) AddArrayBefore(index, index == stage.begin ? Digits() : stage.outer);
      }
    }
    AddEnd(chain_.output, passes_.back().type == FftType::kIrfft);
    if (layout_.stages.size() > 1 && layout_.stages.size() % 2 == 1) LetLastStageWorkInPlace();
    return std::move(layout_);
  }

 private:
  int64_t SizeOf(Digit digit) const { return digit == kNoDigit ? 1 : tree_.SizeOf(digit); }
  Digit LaneOf(size_t index) const { return layout_.passes[index].lane; }

  // The sides of array `index`. The input and the output have their innermost digit already.
  Side Writer(size_t index, Digit lane) const {
    if (index == 0) return {chain_.input.empty() ? kNoDigit : chain_.input.back()};
    return {lane, Without(passes_[index - 1].stored, passes_[index - 1].scatter.receiver)};
  }
  Side Reader(size_t index, Digit lane) const {
    if (index < passes_.size()) return {lane, passes_[index].loaded};
    return {chain_.output.empty() ? kNoDigit : chain_.output.back()};
  }

  double ScalarShare(Digit digit) const { return 1.0 * (SizeOf(digit) % in_line_) / SizeOf(digit); }

  double MoveCost(const Side& side, Digit innermost) const {
    if (innermost == side.lane) return 0;
    if (!Contains(side.axis, innermost)) return 2 * kScalarMoveCost;
    return 1 + (kScalarMoveCost - 1) * ScalarShare(innermost);
  }

  // The best innermost digit for an array, after its cost. Reading in order matters most.
  std::pair<double, Digit> Innermost(size_t index, Digit writer_lane, Digit reader_lane) const {
    const Side writer = Writer(index, writer_lane), reader = Reader(index, reader_lane);
    const Digits candidates = index == 0 ? Digits{writer.lane} : Join({reader.lane}, reader.axis);
    std::pair best(std::numeric_limits<double>::infinity(), kNoDigit);
    for (const Digit digit : candidates) {
      const double cost = MoveCost(writer, digit) + MoveCost(reader, digit);
      if (cost < best.first) best = {cost, digit};
    }
    return best;
  }

  Digit InnermostOf(size_t index) const {
    return Innermost(index, index > 0 ? LaneOf(index - 1) : kNoDigit,
                     index < passes_.size() ? LaneOf(index) : kNoDigit)
        .second;
  }

  double IdleLaneCost(Digit lane) const {
    return kTransformCost * RoundUp(SizeOf(lane), in_line_) / SizeOf(lane) +
           2 * kScalarMoveCost * ScalarShare(lane);
  }

  // Whether array `index` can stay in cache, as one slab for each value of `outer`.
  bool StaysInCache(size_t index, const Digits& outer) const {
    const Pass& reader = passes_[index];
    const int64_t bytes =
        tree_.SizeOf(Join(Without(reader.batch, outer), reader.loaded)) * chain_.element_bytes;
    return passes_[index - 1].scatter.all_to_all == nullptr &&
           bytes <= (outer.empty() ? kSmallArrayBytes : kMaxSlabBytes);
  }

  Digits OuterCandidates(size_t index, Digit lane) const {
    return Without(passes_[index].batch, Join(passes_[index].scatter.receiver, {lane}));
  }

  double ArrayCost(size_t index, Digit writer_lane, Digit reader_lane) const {
    double cost = Innermost(index, writer_lane, reader_lane).first;
    if (index == 0 || index == passes_.size()) return cost;
    // A third digit in the writer's lanes scatters its stores, and makes a slab larger.
    if (writer_lane != reader_lane && !Contains(passes_[index].loaded, writer_lane)) cost += 0.5;
    const Digits outer =
        Common(OuterCandidates(index - 1, writer_lane), OuterCandidates(index, reader_lane));
    return cost + (StaysInCache(index, outer) ? 0 : kMemoryPassCost);
  }

  // The cheapest path through each pass's choices.
  void ChooseLanes() {
    using Path = std::pair<double, Digits>;
    std::vector<Path> paths = {{0, {kNoDigit}}};
    for (size_t index = 0; index <= passes_.size(); ++index) {
      Digits lanes;
      if (index < passes_.size())
        lanes = Without(passes_[index].batch, passes_[index].scatter.receiver);
      if (lanes.empty()) lanes = {kNoDigit};
      std::vector<Path> longer;
      for (const Digit lane : lanes) {
        Path& best = longer.emplace_back(std::numeric_limits<double>::infinity(), Digits());
        for (const auto& [cost, earlier] : paths) {
          const double total = cost + ArrayCost(index, earlier.back(), lane) + IdleLaneCost(lane);
          if (total < best.first) best = {total, Join(earlier, {lane})};
        }
      }
      paths = std::move(longer);
    }
    for (size_t index = 0; index < passes_.size(); ++index) {
      layout_.passes.push_back({paths[0].second[index + 1]});
    }
  }

  // Strided memory needs two lines in a row to be written at full speed, and more to be read.
  void ChooseBand(size_t index) {
    const Digit lane = LaneOf(index);
    const int64_t tile_bytes =
        TileTransform::EstimateTileBytes(passes_[index].type, passes_[index].length);
    int64_t tiles = (16 << 10) / tile_bytes;
    const bool strided = InnermostOf(index) == lane || InnermostOf(index + 1) == lane;
    if (strided && tile_bytes <= kMaxSlabBytes / 2) tiles = std::max<int64_t>(tiles, 2);
    if (index == 0 && InnermostOf(0) == lane) tiles = std::max(tiles, (256 << 10) / tile_bytes);
    tiles = std::min<int64_t>(tiles, std::bit_ceil<uint64_t>(CeilDiv(SizeOf(lane), in_line_)));
    tiles = std::clamp<int64_t>(std::bit_floor<uint64_t>(tiles), 1, kMaxTilesInBand);
    layout_.passes[index].band_lanes = tiles * in_line_;
  }

  StageLayout LongestStage(size_t begin) const {
    StageLayout stage = {begin, begin + 1};
    Digits outer = OuterCandidates(begin, LaneOf(begin));
    while (stage.end < passes_.size()) {
      outer = Common(outer, OuterCandidates(stage.end, LaneOf(stage.end)));
      for (size_t index = begin + 1; index <= stage.end; ++index) {
        if (!StaysInCache(index, outer)) return stage;
      }
      stage = {begin, stage.end + 1, outer};
    }
    return stage;
  }

  void AddEnd(const Digits& order, bool is_real) {
    layout_.arrays.push_back(
        ArrayLayout::RowMajor(tree_, order, chain_.element_bytes / (is_real ? 2 : 1)));
  }

  // Stages take turns with two arrays, so an odd number of them end in the memory that they began
  // in only if one works in place. The last can, if its pieces lie where those of the output do.
  void LetLastStageWorkInPlace() {
    const StageLayout& stage = layout_.stages.back();
    const Pass& first = passes_[stage.begin];
    const Digits& pieces = stage.end - stage.begin > 1 ? stage.outer : first.batch;
    const auto in_piece = [&](Digit digit) { return !Contains(pieces, digit); };
    const auto begin = std::ranges::find_if(chain_.output, in_piece);
    const Digits outside(chain_.output.begin(), begin);
    const Digits inside(std::find_if_not(begin, chain_.output.end(), in_piece),
                        chain_.output.end());
    const Digits order = Join(Join(outside, Without(Join(first.batch, first.loaded), pieces)),
                              Common(inside, pieces));
    if (passes_.back().scatter.all_to_all != nullptr || order.empty()) return;
    ArrayLayout array = ArrayLayout::RowMajor(tree_, order, chain_.element_bytes);
    const ArrayLayout& output = layout_.arrays.back();
    const double cost = MoveCost(Writer(stage.begin, LaneOf(stage.begin - 1)), order.back()) +
                        MoveCost(Reader(stage.begin, LaneOf(stage.begin)), order.back());
    if (cost < kMemoryPassCost && array.Matches(output, pieces)) {
      layout_.arrays[stage.begin] = std::move(array);
    }
  }

  // In the order in which pass `index` reads it, so that each band is one piece of memory.
  void AddArrayBefore(size_t index, const Digits& absent) {
    const Pass& reader = passes_[index];
    const Digit lane = LaneOf(index), innermost = InnermostOf(index);
    const Digits outside = Without(reader.batch, Join(absent, {lane}));
    Digits axis = reader.loaded;
    for (const Digit last : {LaneOf(index - 1), innermost}) {
      if (Contains(axis, last)) axis = Join(Without(axis, {last}), {last});
    }
    const Digits lanes = Without({lane}, {kNoDigit});
    const int64_t block = innermost == lane ? BlockOf(index, !absent.empty()) : 1;
    const bool whole = block >= SizeOf(lane);
    const Digits inside = whole ? Join(axis, lanes) : axis;
    ArrayLayout array =
        ArrayLayout::RowMajor(tree_, inside, chain_.element_bytes * (whole ? 1 : block));
    if (!whole) {
      array.placements[lane] =
          block == 1
              ? Placement{array.bytes}
              : Placement{chain_.element_bytes, std::countr_zero<uint64_t>(block), array.bytes};
      array.bytes *= CeilDiv(SizeOf(lane), block);
    }
    for (auto digit = outside.rbegin(); digit != outside.rend(); ++digit) {
      array.placements[*digit] = {std::exchange(array.bytes, array.bytes * SizeOf(*digit))};
    }
    layout_.arrays.push_back(std::move(array));
  }

  // A last block that is not full makes the array larger. Of three stages or more, some write to
  // the memory of the output, which has no room for that.
  int64_t BlockOf(size_t index, bool in_cache) const {
    const int64_t size = SizeOf(LaneOf(index)), block = layout_.passes[index].band_lanes;
    const int64_t room = in_cache ? size : may_grow_ && layout_.stages.size() <= 2 ? size / 8 : 0;
    return RoundUp(size, block) - size <= room ? block : size;
  }

  const Chain& chain_;
  const bool may_grow_;
  const DigitTree& tree_;
  const std::vector<Pass>& passes_;
  const int64_t in_line_;
  ChainLayout layout_;
};

}  // namespace

ArrayLayout ArrayLayout::RowMajor(const DigitTree& tree, const Digits& order,
                                  int64_t element_bytes) {
  ArrayLayout layout = {std::vector<Placement>(tree.count()), element_bytes};
  for (auto digit = order.rbegin(); digit != order.rend(); ++digit) {
    layout.placements[*digit] = {std::exchange(layout.bytes, layout.bytes * tree.SizeOf(*digit))};
  }
  return layout;
}

int64_t ArrayLayout::OffsetOf(const DigitTree& tree, const Digits& digits, int64_t index) const {
  int64_t offset = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    offset += placements[*digit].At(index % tree.SizeOf(*digit));
    index /= tree.SizeOf(*digit);
  }
  return offset;
}

bool ArrayLayout::Matches(const ArrayLayout& other, const Digits& digits) const {
  return bytes == other.bytes && std::ranges::all_of(digits, [&](Digit digit) {
           return placements[digit] == other.placements[digit];
         });
}

ChainLayout LayOutChain(const Chain& chain, bool may_grow) {
  return Planner(chain, may_grow).Run();
}

}  // namespace xla_like::kernels::fft
