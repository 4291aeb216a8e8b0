#include "xla_like/backends/cpu/kernels/fft/sweep.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "xla_like/backends/cpu/kernels/fft/transfer_tables.h"

namespace xla_like::kernels::fft {
namespace {

// A result this large would be out of the cache before it is read again.
constexpr int64_t kStreamingBytes = 8 << 20;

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
      scale_(chain.passes[index].scale * transform_.scale()),
      streams_(target_.bytes >= kStreamingBytes) {
  const DigitTree& tree = chain.digits;
  const Pass& pass = chain.passes[index];
  PlanLoops(tree, pass, stage.outer);
  PlanLoad(tree, pass);
  if (index > stage.begin || !pass.type.has_value()) footprint_.clear();
  before_ =
      PlanProducts(chain, pass.before, std::span(transform_.inputs()).first(pass.loaded_count));
  after_ =
      PlanProducts(chain, pass.after, std::span(transform_.outputs()).first(pass.stored_count));
  computes_ = pass.type.has_value() || !after_.empty();
  PlanStores(tree, pass);
  if (pass.all_to_all != nullptr) PlanMessages();
}

void Sweep::PlanLoops(const DigitTree& tree, const Pass& pass, const Digits& outer) {
  const auto add_loops = [&](const Digits& digits) {
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
      const int64_t step = *digit == lane_ ? band_tiles_ * in_line_ : 1;
      loops_.push_back({*digit, CeilDiv(tree.SizeOf(*digit), step), step});
      items_ *= loops_.back().count;
    }
  };
  add_loops(Without(pass.receiver, pass.stored));
  bands_in_item_ = std::exchange(items_, 1);
  const int64_t first = std::ssize(loops_);
  add_loops(Without(pass.batch, Join(pass.receiver, outer)));
  // Scattered reads cost more than scattered writes.
  std::ranges::stable_sort(loops_.begin() + first, loops_.end(), {},
                           [&](const Loop& loop) { return source_[loop.digit].At(loop.step); });
  add_loops(outer);
}

void Sweep::PlanLoad(const DigitTree& tree, const Pass& pass) {
  std::vector<TransferEntry> entries;
  for (int64_t i = 0; i < pass.loaded_count; ++i) {
    entries.push_back({source_.OffsetOf(tree, pass.loaded, i), transform_.inputs()[i]});
  }
  load_ = MakeTransfer(std::move(entries), source_[lane_].stride, element_bytes_,
                       pass.type == FftType::kRfft);
  cleared_ = transform_.LinesToClear(pass.loaded_count);
  if (pass.stored_count < tree.SizeOf(pass.stored))
    cleared_.push_back(static_cast<int32_t>(transform_.tile_bytes()));

  const int64_t lanes = std::min(lane_size_, band_tiles_ * in_line_);
  for (int64_t lane = 0; lane < lanes;
       lane += load_.mode == Transfer::Mode::kLanes ? in_line_ : 1) {
    for (const int64_t offset : load_.offsets) {
      const int64_t line = (source_[lane_].At(lane) + offset) / kLineBytes * kLineBytes;
      if (footprint_.empty() || footprint_.back() != line) footprint_.push_back(line);
    }
  }
  std::ranges::sort(footprint_);
  footprint_.erase(std::unique(footprint_.begin(), footprint_.end()), footprint_.end());
}

void Sweep::PlanStores(const DigitTree& tree, const Pass& pass) {
  const Digits receiver = bands_in_item_ > 1 ? Digits() : pass.receiver;
  const ArrayLayout ranks = ArrayLayout::RowMajor(tree, receiver, 1);
  const bool is_real = pass.type == FftType::kIrfft;
  std::vector<std::vector<TransferEntry>> entries(ranks.bytes);
  for (int64_t i = 0; i < tree.SizeOf(pass.stored); ++i) {
    const int64_t zero = transform_.tile_bytes() + (is_real ? i % 2 * element_bytes_ / 2 : 0);
    entries[ranks.OffsetOf(tree, pass.stored, i)].push_back(
        {target_.OffsetOf(tree, pass.stored, i),
         i < pass.stored_count ? transform_.outputs()[i] : static_cast<int32_t>(zero)});
  }
  for (std::vector<TransferEntry>& list : entries) {
    stores_.push_back(
        MakeTransfer(std::move(list), target_[lane_].stride, element_bytes_, is_real));
  }
  for (int64_t sender = 0; sender < tree.SizeOf(pass.sender); ++sender) {
    sender_offsets_.push_back(target_.OffsetOf(tree, pass.sender, sender));
  }
}

// A share in a message is itself a band, whose tiles lie side by side.
void Sweep::PlanMessages() {
  row_bytes_ = std::min(lane_size_, band_tiles_ * in_line_) * element_bytes_;
  unpack_ = stores_[0];
  for (size_t i = 0; i < unpack_.places.size(); ++i) unpack_.places[i] = i * row_bytes_;
  for (const Transfer& store : stores_) {
    packs_.push_back({.mode = Transfer::Mode::kLanes,
                      .places = store.places,
                      .offsets = {unpack_.places.begin(), unpack_.places.end()},
                      .lane_stride = element_bytes_});
  }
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
  for (int64_t index = item * bands_in_item_; index < (item + 1) * bands_in_item_; ++index) {
    Band band;
    band.tiles = memory.scratch;
    band.tile_pitch = tile_pitch_;
    Prefetch prefetch;
    if (!footprint_.empty()) {
      Locate(index + 1, source_, band);
      prefetch = {memory.source + band.bases[0], footprint_.data(),
                  std::to_address(footprint_.end())};
    }
    Load(index, memory.source, band);
    for (int64_t tile = 0; computes_ && tile * in_line_ < band.lanes; ++tile) {
      Multiply(before_, index, tile, memory);
      transform_.Run(band.tiles + tile * tile_pitch_, prefetch);
      Multiply(after_, index, tile, memory);
    }
    // Ranks begin with different peers, so that none is written to by all at once.
    const int ranks = static_cast<int>(stores_.size());
    for (int i = 1; i <= ranks; ++i) {
      Deliver(index, band, bands_in_item_ > 1 ? index % bands_in_item_ : (memory.rank + i) % ranks,
              memory);
    }
  }
}

void Sweep::Load(int64_t index, const std::byte* source, Band& band) const {
  Locate(index, source_, band);
  for (int64_t tile = 0; !cleared_.empty() && tile * in_line_ < band.lanes; ++tile) {
    ClearLines(cleared_, band.tiles + tile * tile_pitch_);
  }
  // Whatever was left in idle lanes could be subnormal, and slow.
  if ((band.lanes & (in_line_ - 1)) != 0)
    std::memset(band.tiles + band.lanes / in_line_ * tile_pitch_, 0, tile_pitch_);
  kernels_.load(load_, band, source);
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

void Sweep::Deliver(int64_t index, Band& band, int receiver, const Memory& memory) const {
  const auto [data, is_message] = memory.destinations[receiver];
  const size_t share = bands_in_item_ > 1 ? 0 : receiver;
  if (is_message) {
    const int64_t position = index / bands_in_item_ - memory.first_item_of_messages;
    for (int64_t tile = 0; tile < band_tiles_; ++tile) band.bases[tile] = tile * kLineBytes;
    kernels_.store(packs_[share], band, data + position * share_bytes(), scale_, false);
  } else {
    Locate(index, target_, band);
    kernels_.store(stores_[share], band, data + sender_offsets_[memory.rank], scale_, streams_);
  }
}

void Sweep::Unpack(int64_t item, int sender, const std::byte* share, std::byte* result) const {
  Band band = {const_cast<std::byte*>(share), kLineBytes};
  Locate(item * bands_in_item_, target_, band);
  kernels_.store(unpack_, band, result + sender_offsets_[sender], 1, streams_);
}

}  // namespace xla_like::kernels::fft
