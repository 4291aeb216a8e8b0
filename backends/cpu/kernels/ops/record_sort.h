// Orders the positions along a line by keys. A record is one word or two: its lowest bits are a
// position, and a key lies above them, so that ordering records as integers is stable.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_RECORD_SORT_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_RECORD_SORT_H_

#include <cstdint>

#include "xla_like/backends/cpu/kernels/lanes/lane_kernels.h"

namespace xla_like::kernels {

struct RecordSort {
  // `records` is the line's records for the first key, in order of position. Puts those of the
  // `wanted` positions that come first at its start.
  void Run(uint64_t* records) const;

  int64_t PositionAt(const uint64_t* records, int64_t i) const {
    return static_cast<int64_t>(words == 1 ? static_cast<uint32_t>(records[i]) : records[2 * i]);
  }

  int64_t words = 2;
  int64_t length = 0;
  int64_t wanted = 0;  // All, if there are several keys.
  int64_t keys = 1;
  int64_t key_stride = 0;  // In records, from a position's record for one key to that for the next.
  RowFold find_least = FindRowFold(LaneOp::kMinimum, ElementType::kU64);
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_RECORD_SORT_H_
