// How a box of indices is cut into tiles that stay in the first-level cache.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_TILE_TILING_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_TILE_TILING_H_

#include <cstdint>

#include "absl/types/span.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::kernels {

// Merges the neighbouring dimensions that all arrays step through evenly. A tile is then a chunk of
// one dimension with the whole of those after it; the last chunk may be short. The tiles form a
// grid, which is numbered in row-major order but with its reduced axes last.
class Tiling {
 public:
  // `strides` has an entry for each array. A reduction gives the strides of its result, which are
  // zero in the dimensions that it reduces, as `result_strides`.
  Tiling(DimSpan dims, absl::Span<const DimSpan> strides, DimSpan result_strides,
         int64_t max_elements);

  const Dims& grid() const { return grid_; }
  // The axis of the grid that steps from chunk to chunk, if there is a grid.
  int chunk_axis() const { return chunk_axis_; }
  int64_t num_tiles() const { return Product(grid_); }
  // How many consecutive tiles reduce into the same results.
  int64_t tiles_per_result() const { return tiles_per_result_; }

  const Dims& tile_dims() const { return tile_dims_; }
  Dims last_tile_dims() const;

  // From an array's strides in the box to its strides within a tile, and between tiles.
  Dims TileStrides(DimSpan strides) const { return SelectDims(strides, tile_axes_); }
  Dims GridStrides(DimSpan strides) const;

 private:
  Dims tile_dims_;
  Dims tile_axes_;  // The dimension of the box that gives each its stride.
  Dims grid_;
  Dims grid_axes_;
  int chunk_axis_ = -1;
  int64_t last_chunk_ = 0;
  int64_t tiles_per_result_ = 1;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_TILE_TILING_H_
