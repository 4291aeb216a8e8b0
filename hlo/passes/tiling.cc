#include "xla_like/hlo/passes/tiling.h"

#include "xla_like/core/status.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {
namespace {

Dims TileDims(const Shape& whole, const TileAssignment& tiling) {
  Dims dims = whole.dims();
  for (size_t i = 0; i < dims.size(); ++i) dims[i] /= tiling.tiles[i];
  return dims;
}

// Each group has one holder of each tile, in the order of the tiles.
Collective GroupsOf(const TileAssignment& tiling, DeviceGrid grid) {
  const int64_t tile_count = Product(tiling.tiles);
  const int64_t copies = grid.partitions / tile_count;
  IdLists groups(grid.replicas * copies, std::vector<int64_t>(tile_count));
  for (int replica = 0; replica < grid.replicas; ++replica) {
    Dims holders(tile_count);
    for (int partition = 0; partition < grid.partitions; ++partition) {
      const int64_t tile = tiling.tile_of_partition[partition];
      groups[replica * copies + holders[tile]++][tile] = grid.At(replica, partition).value();
    }
  }
  return {.channel_id = 1,
          .use_global_device_ids = true,
          .replica_groups = std::make_shared<const IdLists>(std::move(groups))};
}

}  // namespace

absl::StatusOr<Shape> TileShape(const Shape& whole, const TileAssignment& tiling, DeviceGrid grid) {
  if (tiling.is_whole()) return whole;
  if (tiling.tile_of_partition.size() != grid.partitions) {
    return InvalidArgument("expected a sharding over the ", grid.partitions,
                           " partitions of this run, found one over ",
                           tiling.tile_of_partition.size());
  }
  bool divides = whole.is_array() && tiling.tiles.size() == whole.rank();
  for (int i = 0; divides && i < whole.rank(); ++i) divides = whole.dim(i) % tiling.tiles[i] == 0;
  Dims holders(Product(tiling.tiles));
  for (int64_t tile : tiling.tile_of_partition) ++holders[tile];
  if (!divides || holders != Dims(holders.size(), holders[0])) {
    return InvalidArgument("expected a sharding that cuts ", whole.ToString(),
                           " into equal tiles, found one into ", DimsToString(tiling.tiles));
  }
  return Shape(whole.type(), TileDims(whole, tiling));
}

HloInstruction* SliceOwnTile(HloBuilder& builder, HloInstruction* whole,
                             const TileAssignment& tiling) {
  if (tiling.is_whole()) return whole;
  const Dims dims = TileDims(whole->shape(), tiling);
  if (IsScalarBroadcast(*whole)) {
    return builder.Broadcast(whole->operand(0), dims);
  }
  const Dims strides = RowMajorStrides(tiling.tiles);
  HloInstruction* partition = builder.Op(HloOpcode::kPartitionId, {});
  Instructions starts;
  for (size_t i = 0; i < dims.size(); ++i) {
    Literal table(Shape(ElementType::kS64, {std::ssize(tiling.tile_of_partition)}));
    for (size_t p = 0; p < tiling.tile_of_partition.size(); ++p) {
      table.SetInteger(p, tiling.tile_of_partition[p] / strides[i] % tiling.tiles[i] * dims[i]);
    }
    starts.push_back(
        tiling.tiles[i] == 1
            ? builder.Splat(Shape::Scalar(ElementType::kS64), 0)
            : builder.Reshape(builder.DynamicSlice(builder.Constant(table), {partition}, {1}), {}));
  }
  return builder.DynamicSlice(whole, starts, dims);
}

HloInstruction* GatherTiles(HloBuilder& builder, HloInstruction* tile, const TileAssignment& tiling,
                            DeviceGrid grid) {
  if (tiling.is_whole()) return tile;
  const Dims& dims = tile->shape().dims();
  Dims stacked = tiling.tiles;
  stacked.insert(stacked.end(), dims.begin(), dims.end());
  Dims interleaving, whole;
  for (int64_t i = 0; i < std::ssize(dims); ++i) {
    interleaving.insert(interleaving.end(), {i, std::ssize(dims) + i});
    whole.push_back(tiling.tiles[i] * dims[i]);
  }
  HloInstruction* all = builder.AllGather(tile, 0, GroupsOf(tiling, grid));
  return builder.Reshape(builder.Transpose(builder.Reshape(all, stacked), interleaving), whole);
}

}  // namespace xla_like
