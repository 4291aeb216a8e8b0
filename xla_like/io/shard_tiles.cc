#include "xla_like/io/shard_tiles.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "xla_like/core/status.h"

namespace xla_like::io {
namespace {

// The innermost dimensions are staged whole while they span no more than this.
constexpr int64_t kMaxWholeElements = 512;
// Of the shard's innermost dimension, so that a transposing copy fills cache lines.
constexpr int64_t kMinShardRun = 16;

struct Line {
  int64_t size;  // In the file.
  int64_t file_stride, shard_stride;
  int64_t start, count;
  bool is_split;
  bool staged_whole = false;
  int64_t tile = 1;
};

// In the file's order, innermost first.
std::vector<Line> LinesOf(const ShardLayout& layout, int rank, bool fortran_order) {
  Dims dims = layout.whole.dims();
  if (fortran_order) std::ranges::reverse(dims);
  Dims file_strides = RowMajorStrides(dims);
  if (fortran_order) std::ranges::reverse(file_strides);
  const Dims shard_strides = RowMajorStrides(layout.shard().dims());
  std::vector<Line> lines;
  for (const ShardDimension& dimension : layout.dimensions) {
    const bool folded =
        std::ranges::count(layout.dimensions, dimension.axis, &ShardDimension::axis) > 1;
    lines.push_back({.size = folded ? dimension.extent : layout.whole.dim(dimension.axis),
                     .file_stride = file_strides[dimension.axis] * dimension.step,
                     .shard_stride = shard_strides[lines.size()],
                     .start = dimension.Start(rank),
                     .count = dimension.Count(rank),
                     .is_split = dimension.mesh.size > 1});
  }
  std::ranges::sort(lines, {},
                    [](const Line& line) { return std::tuple(line.file_stride, line.size); });
  return lines;
}

void SizeTiles(std::vector<Line>& lines) {
  int64_t staged = 1;
  for (Line& line : lines) {
    line.staged_whole = line.file_stride * line.size <= kMaxWholeElements;
    if (line.staged_whole) {
      line.tile = line.count;
      staged *= line.size;
    }
  }
  const auto grow = [&](Line& line, int64_t most) {
    if (line.staged_whole) return;
    staged /= line.tile;
    line.tile = std::min({line.count, most, kMaxTileElements / staged});
    staged *= line.tile;
  };
  grow(*std::ranges::min_element(
           lines, {},
           [](const Line& line) { return std::tuple(line.count == 1, line.shard_stride); }),
       kMinShardRun);
  for (Line& line : lines) grow(line, kMaxTileElements);
}

// `corner` counts from the rank's first element along each line.
ShardTile TileAt(const std::vector<Line>& lines, const Dims& corner) {
  ShardTile tile = {.run_offsets = {0}, .run_size = 1};
  int64_t first = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    const int64_t count = std::min(line.tile, line.count - corner[i]);
    tile.counts.push_back(count);
    tile.staging_strides.push_back(tile.staged_size());
    tile.shard_strides.push_back(line.shard_stride);
    tile.shard_offset += corner[i] * line.shard_stride;
    if (line.staged_whole) {
      tile.staging_offset += line.start * line.file_stride;
      tile.has_gaps |= line.is_split;
      tile.run_size *= line.size;
      continue;
    }
    first += (line.start + corner[i]) * line.file_stride;
    if (tile.run_size == line.file_stride) {
      tile.run_size *= count;
      continue;
    }
    const size_t inner = tile.run_offsets.size();
    for (size_t run = inner; run < inner * count; ++run) {
      tile.run_offsets.push_back(tile.run_offsets[run - inner] + line.file_stride);
    }
  }
  for (int64_t& offset : tile.run_offsets) offset += first;
  return tile;
}

}  // namespace

absl::Status ForEachTile(const ShardLayout& layout, int rank, bool fortran_order,
                         const std::function<absl::Status(const ShardTile&)>& visit) {
  if (Product(layout.Counts(rank)) == 0) return absl::OkStatus();
  std::vector<Line> lines = LinesOf(layout, rank, fortran_order);
  SizeTiles(lines);
  Dims corner(lines.size());
  for (size_t carried = 0; carried < lines.size();) {
    XL_RETURN_IF_ERROR(visit(TileAt(lines, corner)));
    for (carried = 0; carried < lines.size(); corner[carried++] = 0) {
      corner[carried] += lines[carried].tile;
      if (corner[carried] < lines[carried].count) break;
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like::io
