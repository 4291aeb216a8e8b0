// A pass of a chain, compiled. It loads a band of tiles, transforms them, and stores them.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_SWEEP_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_SWEEP_H_

#include <cstdint>
#include <span>
#include <vector>

#include "xla_like/backends/cpu/kernels/fft/chain_layout.h"
#include "xla_like/backends/cpu/kernels/fft/multiplier.h"
#include "xla_like/backends/cpu/kernels/fft/tile_transform.h"
#include "xla_like/backends/cpu/kernels/fft/transfer_tables.h"
#include "xla_like/runtime/fused_stage.h"

namespace xla_like::kernels::fft {

// Its work is a sequence of items. An item is a band with a share for each rank, or a band for each
// rank if the batch selects the receiver. The stage's outer digits are the slowest in the sequence.
class Sweep {
 public:
  struct Memory {
    const std::byte* const* operands;  // Of the fusion.
    std::byte* scratch;
    FusedStage::Peers peers;  // A side with no exchange has one, the local array.
    int64_t first_item_of_messages;
  };

  Sweep(const Chain& chain, const ChainLayout& layout, const StageLayout& stage, size_t index);

  int64_t items() const { return items_; }
  int64_t scratch_bytes() const { return band_tiles_ * tile_pitch_ + table_bytes_; }
  // What one item has for one rank in a message, or zero without that exchange.
  int64_t gathered_bytes() const { return loads_.message_bytes * bands_in_item_; }
  int64_t scattered_bytes() const { return stores_.message_bytes; }

  void Run(int64_t item, const Memory& memory) const;
  void Pack(int64_t item, int sender, int receiver, const std::byte* source,
            std::byte* share) const;
  void Unpack(int64_t item, int sender, int receiver, const std::byte* share,
              std::byte* result) const;

 private:
  // One of the loops over bands.
  struct Loop {
    Digit digit;
    int64_t count, step;
  };

  void PlanLoops(const DigitTree& tree, const Pass& pass, const Digits& outer);
  void PlanLoads(const DigitTree& tree, const Pass& pass);
  void PlanPrefetch();
  void PlanStores(const DigitTree& tree, const Pass& pass);
  std::vector<Multiplier> PlanProducts(const Chain& chain, const std::vector<Table>& tables,
                                       std::span<const int32_t> places);

  // Sets the lanes and bases of band number `index`.
  void Locate(int64_t index, const ArrayLayout& array, Band& band) const;
  void Load(int64_t index, const Memory& memory, Band& band) const;
  void Transform(int64_t index, const Memory& memory, const Band& band) const;
  void Multiply(const std::vector<Multiplier>& multipliers, int64_t index, int64_t tile,
                const Memory& memory) const;
  void Store(int64_t index, const Memory& memory, int receiver, Band& band) const;

  const int64_t element_bytes_, in_line_;
  const TileKernels kernels_;
  const TileTransform transform_;
  const ArrayLayout source_, target_;
  const Digit lane_;
  const int64_t lane_size_, band_tiles_;
  // A tile has the transform's lines, and then one of zeros.
  const int64_t tile_pitch_;
  const double input_scale_, scale_;
  const bool streams_;
  bool computes_ = false;

  std::vector<Loop> loops_;  // The fastest first.
  int64_t items_ = 1, bands_in_item_ = 1;
  Shares loads_, stores_;
  Places cleared_;
  std::vector<int64_t> footprint_;  // The lines that a band loads, from its first base.
  std::vector<Multiplier> before_, after_;
  int64_t table_bytes_ = 0;
};

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_SWEEP_H_
