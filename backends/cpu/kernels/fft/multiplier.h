// Multiplies a tile by the elements of a table that belong to its lanes.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_MULTIPLIER_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_MULTIPLIER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xla_like/backends/cpu/kernels/fft/chain_layout.h"
#include "xla_like/backends/cpu/kernels/fft/tile_kernels.h"

namespace xla_like::kernels::fft {

class Multiplier {
 public:
  // `places` are those of the elements of the table's axis.
  Multiplier(const Chain& chain, const Table& table, Digit lane, std::span<const int32_t> places);

  const ArrayLayout& layout() const { return layout_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }

  // `factors` is one tile of scratch, located in layout(). `operands` are the fusion's.
  void Run(const Band& factors, const std::byte* const* operands, std::byte* tile) const;

 private:
  TileKernels kernels_;
  ArrayLayout layout_;
  int64_t in_line_, scratch_bytes_ = 0;
  int64_t operand_ = 0;
  std::vector<std::byte> twiddles_;  // In place of an operand.
  Transfer load_;                    // Of the table's distinct elements.
  LinePairs products_;
};

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_MULTIPLIER_H_
