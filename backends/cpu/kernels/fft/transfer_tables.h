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

// A band's transfers on one side of a pass, for each rank that has a share of its axis. In a
// message, a share is itself a band, whose tiles lie side by side.
struct Shares {
  // `row_bytes` is for one element of all of a band's lanes.
  void PlanMessages(int64_t row_bytes, int64_t element_bytes);

  std::vector<Transfer> direct;      // Between tiles and an array.
  std::vector<Transfer> in_message;  // Between tiles and a message.
  std::vector<Transfer> relayed;     // Between a message and an array.
  int64_t message_bytes = 0;         // Of the largest share.
  // Where each rank's part begins in any peer's array.
  std::vector<int64_t> offsets;
};

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TRANSFER_TABLES_H_
