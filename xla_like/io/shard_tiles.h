// Cuts a rank's part of an array in a file into tiles, each small enough to stage in the cache.

#ifndef XLA_LIKE_IO_SHARD_TILES_H_
#define XLA_LIKE_IO_SHARD_TILES_H_

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "xla_like/programs/shard_layout.h"

namespace xla_like::io {

inline constexpr int64_t kMaxTileElements = 1 << 16;

// Offsets, sizes and strides count elements.
struct ShardTile {
  // Staging holds these stretches of the file, one after another.
  std::vector<int64_t> run_offsets;
  int64_t run_size = 0;
  // Whether they also hold what other ranks own. That is so on all ranks or on none. Moving it
  // along costs less than a system call for every few elements.
  bool has_gaps = false;

  // The rank's own elements.
  Dims counts;
  int64_t staging_offset = 0, shard_offset = 0;
  Dims staging_strides, shard_strides;

  int64_t staged_size() const { return run_size * std::ssize(run_offsets); }
};

absl::Status ForEachTile(const ShardLayout& layout, int rank, bool fortran_order,
                         const std::function<absl::Status(const ShardTile&)>& visit);

}  // namespace xla_like::io

#endif  // XLA_LIKE_IO_SHARD_TILES_H_
