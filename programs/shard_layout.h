// Which elements of an array each rank holds, and where.

#ifndef XLA_LIKE_PROGRAMS_SHARD_LAYOUT_H_
#define XLA_LIKE_PROGRAMS_SHARD_LAYOUT_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "xla_like/hlo/shape.h"

namespace xla_like {

// One axis of a mesh whose ranks are numbered row-major.
struct MeshAxis {
  int64_t size = 1;
  int64_t stride = 1;

  int64_t PositionOf(int rank) const { return rank / stride % size; }
  bool operator==(const MeshAxis&) const = default;
};

// One dimension of a shard. It runs along an axis of the array, and is cut into equal blocks, one
// for each position of a mesh axis.
struct ShardDimension {
  int64_t axis = 0;
  int64_t extent = 0;  // Of all the blocks together. The last ones may be short or empty.
  int64_t block = 0;
  int64_t room = 0;  // The shard's size, at least a block. The rest is padding.
  MeshAxis mesh;
  int64_t step = 1;  // Along `axis`. Two dimensions that share an axis fold it into a matrix.

  int64_t Start(int rank) const { return mesh.PositionOf(rank) * block; }
  int64_t Count(int rank) const { return std::clamp<int64_t>(extent - Start(rank), 0, block); }
  bool operator==(const ShardDimension&) const = default;
};

// Every rank's shard is a row-major array of one shape. Padding may hold anything.
struct ShardLayout {
  Shape whole;
  std::vector<ShardDimension> dimensions;

  Shape shard() const;
  // The part of the shard, from its origin, that is not padding.
  Dims Counts(int rank) const;

  // Calls `visit(index, offset)` with each of the rank's elements: its index in the whole array,
  // and its position in the shard.
  template <typename Visitor>
  void ForEachElement(int rank, Visitor visit) const {
    Dims index(whole.rank());
    Visit(rank, 0, 0, index, visit);
  }

  bool operator==(const ShardLayout&) const = default;

 private:
  template <typename Visitor>
  void Visit(int rank, size_t depth, int64_t outer, Dims& index, Visitor& visit) const {
    const ShardDimension& dimension = dimensions[depth];
    const int64_t base = index[dimension.axis];
    const int64_t start = dimension.Start(rank), count = dimension.Count(rank);
    for (int64_t i = 0; i < count; ++i) {
      index[dimension.axis] = base + (start + i) * dimension.step;
      if (depth + 1 == dimensions.size()) {
        visit(DimSpan(index), outer * dimension.room + i);
      } else {
        Visit(rank, depth + 1, outer * dimension.room + i, index, visit);
      }
    }
    index[dimension.axis] = base;
  }
};

}  // namespace xla_like

#endif  // XLA_LIKE_PROGRAMS_SHARD_LAYOUT_H_
