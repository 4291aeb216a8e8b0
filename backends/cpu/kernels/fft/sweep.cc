#include "xla_like/backends/cpu/kernels/fft/sweep.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "hwy/contrib/sort/vqsort.h"

namespace xla_like::kernels::fft {
namespace {

// A result this large would be out of the cache before it is read again.
constexpr int64_t kStreamingBytes = 8 << 20;
constexpr int kMaxPrefetchedRanks = 16;

// The transfers of the first `count` elements of `axis`, for each value of the digits `peer`.
template <typename PlaceOf>
std::vector<std::vector<TransferEntry>> EntriesByPeer(const DigitTree& tree,
                                                      const ArrayLayout& array, const Digits& axis,
                                                      const Digits& peer, int64_t count,
                                                      const PlaceOf& place_of) {
  const ArrayLayout ranks = ArrayLayout::RowMajor(tree, peer, 1);
  std::vector<std::vector<TransferEntry>> entries(ranks.bytes);
  for (int64_t i = 0; i < count; ++i) {
    entries[ranks.OffsetOf(tree, axis, i)].push_back({array.OffsetOf(tree, axis, i), place_of(i)});
  }
  return entries;
}

std::vector<int64_t> OffsetsByRank(const DigitTree& tree, const ArrayLayout& array,
                                   const Digits& rank) {
  std::vector<int64_t> offsets(tree.SizeOf(rank));
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = array.OffsetOf(tree, rank, i);
  return offsets;
}

int64_t OffsetFor(const Shares& shares, int rank) {
  return shares.offsets.size() > 1 ? shares.offsets[rank] : 0;
}

// A line at a time, which the compiler turns into vectors.
template <typename Real>
void Scale(std::span<std::byte> tile, double factor) {
  for (size_t at = 0; at < tile.size(); at += kLineBytes) {
    std::array<Real, kLineBytes / sizeof(Real)> line;
    std::memcpy(line.data(), &tile[at], kLineBytes);
    for (Real& real : line) real *= static_cast<Real>(factor);
    std::memcpy(&tile[at], line.data(), kLineBytes);
  }
}

void LocateInMessage(Band& band) {
  for (int tile = 0; tile < kMaxTilesInBand; ++tile) band.bases[tile] = tile * kLineBytes;
}

}  // namespace

Sweep::Sweep(const Chain& chain, const ChainLayout& layout, const StageLayout& stage, size_t index)
    : element_bytes_(chain.element_bytes),
      in_line_(kLineBytes / element_bytes_),
      kernels_(TileKernelsFor(element_bytes_)),
      transform_(chain.passes[index].type, chain.passes[index].length, element_bytes_),
      source_(layout.arrays[index]),
      target_(layout.arrays[index + 1]),
      lane_(layout.passes[index].lane),
      lane_size_(lane_ == kNoDigit ? 1 : chain.digits.SizeOf(lane_)),
      band_tiles_(layout.passes[index].band_lanes / in_line_),
      tile_pitch_((transform_.tile_bytes() + kLineBytes) | kLineBytes),
      input_scale_(chain.passes[index].input_scale),
      scale_(chain.passes[index].scale * transform_.scale()),
      streams_(target_.bytes >= kStreamingBytes) {
  const DigitTree& tree = chain.digits;
  const Pass& pass = chain.passes[index];
  PlanLoops(tree, pass, stage.outer);
  PlanLoads(tree, pass);
  PlanStores(tree, pass);
  if (index == stage.begin && pass.type.has_value()) PlanPrefetch();
  before_ =
      PlanProducts(chain, pass.before, std::span(transform_.inputs()).first(pass.loaded_count));
  after_ =
      PlanProducts(chain, pass.after, std::span(transform_.outputs()).first(pass.stored_count));
  computes_ = pass.type.has_value() || !after_.empty();
  const int64_t row_bytes = std::min(lane_size_, band_tiles_ * in_line_) * element_bytes_;
  if (pass.gather.all_to_all != nullptr) loads_.PlanMessages(row_bytes, element_bytes_);
  if (pass.scatter.all_to_all != nullptr) stores_.PlanMessages(row_bytes, element_bytes_);
}

void Sweep::PlanLoops(const DigitTree& tree, const Pass& pass, const Digits& outer) {
  const auto add_loops = [&](const Digits& digits) {
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
      const int64_t step = *digit == lane_ ? band_tiles_ * in_line_ : 1;
      loops_.push_back({*digit, CeilDiv(tree.SizeOf(*digit), step), step});
      items_ *= loops_.back().count;
    }
  };
  add_loops(Without(pass.scatter.receiver, pass.stored));
  bands_in_item_ = std::exchange(items_, 1);
  const int64_t first = std::ssize(loops_);
  add_loops(Without(pass.batch, Join(pass.scatter.receiver, outer)));
  // Scattered reads cost more than scattered writes.
  std::ranges::sort(loops_.begin() + first, loops_.end(), {}, [&](const Loop& loop) {
    return std::pair(source_[loop.digit].At(loop.step), loop.digit);
  });
  add_loops(outer);
}

void Sweep::PlanLoads(const DigitTree& tree, const Pass& pass) {
  for (auto& entries :
       EntriesByPeer(tree, source_, pass.loaded, pass.gather.sender, pass.loaded_count,
                     [&](int64_t i) { return transform_.inputs()[i]; })) {
    loads_.direct.push_back(MakeTransfer(std::move(entries), source_[lane_].stride, element_bytes_,
                                         pass.type == FftType::kRfft));
  }
  loads_.offsets = OffsetsByRank(tree, source_, pass.gather.receiver);
  cleared_ = transform_.LinesToClear(pass.loaded_count);
}

void Sweep::PlanStores(const DigitTree& tree, const Pass& pass) {
  const bool is_real = pass.type == FftType::kIrfft;
  const auto zeros = static_cast<int32_t>(transform_.tile_bytes());
  const auto place_of = [&](int64_t i) -> int32_t {
    return i < pass.stored_count ? transform_.outputs()[i]
                                 : zeros + (is_real ? i % 2 * element_bytes_ / 2 : 0);
  };
  const int64_t count = tree.SizeOf(pass.stored);
  for (auto& entries : EntriesByPeer(tree, target_, pass.stored,
                                     Common(pass.scatter.receiver, pass.stored), count, place_of)) {
    stores_.direct.push_back(
        MakeTransfer(std::move(entries), target_[lane_].stride, element_bytes_, is_real));
  }
  stores_.offsets = OffsetsByRank(tree, target_, pass.scatter.sender);
  if (pass.stored_count < count) cleared_.push_back(zeros);
}

void Sweep::PlanPrefetch() {
  const Transfer& load = loads_.direct[0];
  const int64_t lanes = std::min(lane_size_, band_tiles_ * in_line_);
  const int64_t step = load.mode == Transfer::Mode::kLanes ? in_line_ : 1;
  for (int64_t lane = 0; lane < lanes; lane += step) {
    for (const int64_t offset : load.offsets) {
      const int64_t line = (source_[lane_].At(lane) + offset) / kLineBytes * kLineBytes;
      if (footprint_.empty() || footprint_.back() != line) footprint_.push_back(line);
    }
  }
  hwy::Sorter()(footprint_.data(), footprint_.size(), hwy::SortAscending());
  footprint_.erase(std::unique(footprint_.begin(), footprint_.end()), footprint_.end());
}

std::vector<Multiplier> Sweep::PlanProducts(const Chain& chain, const std::vector<Table>& tables,
                                            std::span<const int32_t> places) {
  std::vector<Multiplier> multipliers;
  for (const Table& table : tables) {
    multipliers.emplace_back(chain, table, lane_, places);
    table_bytes_ = std::max(table_bytes_, multipliers.back().scratch_bytes());
  }
  return multipliers;
}

void Sweep::Locate(int64_t index, const ArrayLayout& array, Band& band) const {
  int64_t base = 0, first_lane = 0;
  for (const Loop& loop : loops_) {
    const int64_t value = index % loop.count * loop.step;
    index /= loop.count;
    if (loop.digit == lane_) {
      first_lane = value;
    } else {
      base += array[loop.digit].At(value);
    }
  }
  band.lanes = std::min(lane_size_ - first_lane, band_tiles_ * in_line_);
  const Placement lanes = array[lane_];
  for (int64_t tile = 0; tile * in_line_ < band.lanes; ++tile) {
    band.bases[tile] = base + lanes.At(first_lane + tile * in_line_);
  }
}

void Sweep::Run(int64_t item, const Memory& memory) const {
  Band band;
  band.tiles = memory.scratch;
  band.tile_pitch = tile_pitch_;
  const int ranks = static_cast<int>(stores_.direct.size());
  for (int64_t i = 0, index = item * bands_in_item_; i < bands_in_item_; ++i, ++index) {
    Load(index, memory, band);
    if (computes_) Transform(index, memory, band);
    // Ranks begin with different peers, so that none is written to by all at once.
    for (int turn = 1; turn <= ranks; ++turn) {
      Store(index, memory, ranks == 1 ? i : (memory.peers.rank + turn) % ranks, band);
    }
  }
}

void Sweep::Load(int64_t index, const Memory& memory, Band& band) const {
  Locate(index, source_, band);
  for (int64_t tile = 0; !cleared_.empty() && tile * in_line_ < band.lanes; ++tile) {
    ClearLines(cleared_, band.tiles + tile * tile_pitch_);
  }
  // Whatever was left in idle lanes could be subnormal, and slow.
  if ((band.lanes & (in_line_ - 1)) != 0) {
    std::memset(band.tiles + band.lanes / in_line_ * tile_pitch_, 0, tile_pitch_);
  }
  for (size_t sender = 0; sender < loads_.direct.size(); ++sender) {
    const auto [data, is_message] = memory.peers.sources[sender];
    if (is_message) {
      const int64_t position = index - memory.first_item_of_messages * bands_in_item_;
      Band in_message = band;
      LocateInMessage(in_message);
      kernels_.load(loads_.in_message[sender], in_message, data + position * loads_.message_bytes);
    } else {
      kernels_.load(loads_.direct[sender], band, data + OffsetFor(loads_, memory.peers.rank));
    }
  }
}

// The next band is fetched meanwhile.
void Sweep::Transform(int64_t index, const Memory& memory, const Band& band) const {
  std::array<const std::byte*, kMaxPrefetchedRanks> bases;
  const int64_t* const end = std::to_address(footprint_.end());
  Prefetch prefetch = {.begin = footprint_.data(), .next = end, .end = end, .bases = bases.data()};
  if (!footprint_.empty()) {
    Band next;
    Locate(index + 1, source_, next);
    for (const auto [data, is_message] : memory.peers.sources) {
      if (is_message || prefetch.waiting == kMaxPrefetchedRanks) continue;
      bases[prefetch.waiting++] = data + OffsetFor(loads_, memory.peers.rank) + next.bases[0];
    }
  }
  for (int64_t tile = 0; tile * in_line_ < band.lanes; ++tile) {
    if (input_scale_ != 1) {
      const auto scale = element_bytes_ == 2 * sizeof(float) ? Scale<float> : Scale<double>;
      scale({band.tiles + tile * tile_pitch_, static_cast<size_t>(transform_.tile_bytes())},
            input_scale_);
    }
    Multiply(before_, index, tile, memory);
    transform_.Run(band.tiles + tile * tile_pitch_, prefetch);
    Multiply(after_, index, tile, memory);
  }
}

void Sweep::Multiply(const std::vector<Multiplier>& multipliers, int64_t index, int64_t tile,
                     const Memory& memory) const {
  for (const Multiplier& multiplier : multipliers) {
    Band factors = {memory.scratch + band_tiles_ * tile_pitch_};
    Locate(index, multiplier.layout(), factors);
    factors.lanes = std::min(factors.lanes - tile * in_line_, in_line_);
    factors.bases[0] = factors.bases[tile];
    multiplier.Run(factors, memory.operands, memory.scratch + tile * tile_pitch_);
  }
}

void Sweep::Store(int64_t index, const Memory& memory, int receiver, Band& band) const {
  const auto [data, is_message] = memory.peers.destinations[receiver];
  const size_t share = bands_in_item_ > 1 ? 0 : receiver;
  if (is_message) {
    const int64_t position = index / bands_in_item_ - memory.first_item_of_messages;
    LocateInMessage(band);
    kernels_.store(stores_.in_message[share], band, data + position * stores_.message_bytes, scale_,
                   false);
    return;
  }
  // Otherwise each line for a peer would be taken from its cache, only for it to fetch it back.
  const bool for_peer = stores_.offsets.size() > 1 && receiver != memory.peers.rank;
  Locate(index, target_, band);
  kernels_.store(stores_.direct[share], band, data + OffsetFor(stores_, memory.peers.rank), scale_,
                 streams_ || for_peer);
}

void Sweep::Pack(int64_t item, int sender, int receiver, const std::byte* source,
                 std::byte* share) const {
  for (int64_t i = 0; i < bands_in_item_; ++i) {
    Band band = {share + i * loads_.message_bytes, kLineBytes};
    Locate(item * bands_in_item_ + i, source_, band);
    kernels_.load(loads_.relayed[sender], band, source + OffsetFor(loads_, receiver));
  }
}

void Sweep::Unpack(int64_t item, int sender, int receiver, const std::byte* share,
                   std::byte* result) const {
  Band band = {const_cast<std::byte*>(share), kLineBytes};
  Locate(item * bands_in_item_, target_, band);
  kernels_.store(stores_.relayed[bands_in_item_ > 1 ? 0 : receiver], band,
                 result + OffsetFor(stores_, sender), 1, streams_);
}

}  // namespace xla_like::kernels::fft
