// Covers a dense box with tiles, for a kernel that copies each out of a strided array.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_TILE_TILE_WALK_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_TILE_TILE_WALK_H_

#include <array>

#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/tile/tiling.h"

namespace xla_like::kernels {

class TileWalk {
 public:
  struct Tile {
    int64_t offset;        // In the strided array.
    int64_t first, count;  // Its points, which are neighbours in the box.
    int kind;              // An index into kinds().
  };

  TileWalk() = default;
  TileWalk(DimSpan dims, DimSpan strides, int64_t max_points) {
    const Tiling tiling(dims, {strides}, {}, max_points);
    kinds_ = {tiling.tile_dims(), tiling.last_tile_dims()};
    counts_ = {Product(kinds_[0]), Product(kinds_[1])};
    strides_ = tiling.TileStrides(strides);
    Dims chunk_steps(tiling.grid().size(), 0);
    if (!chunk_steps.empty()) {
      chunk_steps.back() = 1;
      last_chunk_ = tiling.grid().back() - 1;
    }
    walk_ = IndexWalk<3>(tiling.grid(), {tiling.GridStrides(strides),
                                         tiling.GridStrides(RowMajorStrides(dims)), chunk_steps});
  }

  int64_t size() const { return walk_.size(); }
  // The dimensions of a whole tile, and of one that ends a row of them.
  const std::array<Dims, 2>& kinds() const { return kinds_; }
  // Of the strided array, within a tile.
  const Dims& strides() const { return strides_; }

  template <typename Visit>
  void ForEach(int64_t begin, int64_t end, const Visit& visit) const {
    walk_.ForEach(begin, end, [&](const IndexWalk<3>::Offsets& at) {
      const int kind = at[2] == last_chunk_ ? 1 : 0;
      visit(Tile{at[0], at[1], counts_[kind], kind});
    });
  }

 private:
  std::array<Dims, 2> kinds_;
  std::array<int64_t, 2> counts_ = {};
  Dims strides_;
  IndexWalk<3> walk_;  // The offset, the first point, and the number of the chunk.
  int64_t last_chunk_ = 0;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_TILE_TILE_WALK_H_
