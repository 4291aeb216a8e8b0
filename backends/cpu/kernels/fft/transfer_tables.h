// Works out the fastest way to move given elements between a tile and memory.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFER_TABLES_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFER_TABLES_H_

#include <compare>
#include <cstdint>
#include <vector>

#include "xla_like/backends/cpu/kernels/fft/tile_kernels.h"

namespace xla_like::kernels::fft {

struct TransferEntry {
  int64_t offset;
  int32_t place;
  auto operator<=>(const TransferEntry&) const = default;
};

// The order of the result depends on the offsets alone, if the entries are complex.
Transfer MakeTransfer(std::vector<TransferEntry> entries, int64_t lane_stride,
                      int64_t element_bytes, bool is_real = false);

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFER_TABLES_H_
