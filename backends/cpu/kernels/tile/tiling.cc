#include "xla_like/backends/cpu/kernels/tile/tiling.h"

#include <algorithm>

#include "xla_like/core/alignment.h"

namespace xla_like::kernels {
namespace {

// Rows of this length are worth a tile each, if joining them would take a copy.
constexpr int64_t kLongRow = 192;
constexpr int64_t kChunkAlignment = 16;

struct Axis {
  int64_t size;
  int64_t innermost;  // Of the dimensions that were merged into it.
  bool reduced;
  bool needs_copy;  // To be in one tile with the axis before it.
};
using Axes = absl::InlinedVector<Axis, 4>;

Axes MergeDimensions(DimSpan dims, absl::Span<const DimSpan> strides, DimSpan result_strides) {
  Axes axes;
  for (int64_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    const auto follows_on = [&](DimSpan of) {
      return of.empty() || of[axes.back().innermost] == of[i] * dims[i];
    };
    const bool dense = !axes.empty() && std::all_of(strides.begin(), strides.end(), follows_on);
    if (dense && follows_on(result_strides)) {
      axes.back().size *= dims[i];
      axes.back().innermost = i;
    } else {
      axes.push_back({dims[i], i, !result_strides.empty() && result_strides[i] == 0, !dense});
    }
  }
  return axes;
}

// Chunks of nearly equal length, so that the last is not a sliver.
int64_t ChunkLength(int64_t size, int64_t limit) {
  const int64_t even = CeilDiv(size, CeilDiv(size, limit));
  return std::min(limit, RoundUp(even, kChunkAlignment));
}

}  // namespace

Tiling::Tiling(DimSpan dims, absl::Span<const DimSpan> strides, DimSpan result_strides,
               int64_t max_elements) {
  const Axes axes = MergeDimensions(dims, strides, result_strides);
  int64_t split = static_cast<int64_t>(axes.size()) - 1;
  int64_t whole = 1;
  if (split > 0 && axes[split].needs_copy && axes[split].size >= kLongRow &&
      Product(dims) > max_elements) {
    max_elements = std::min(max_elements, axes[split].size);
  }
  for (; split >= 0 && whole * axes[split].size <= max_elements; --split) whole *= axes[split].size;

  const int64_t chunk = split < 0 ? 0 : ChunkLength(axes[split].size, max_elements / whole);
  for (int64_t i = std::max<int64_t>(split, 0); i < axes.size(); ++i) {
    tile_dims_.push_back(i == split ? chunk : axes[i].size);
    tile_axes_.push_back(axes[i].innermost);
  }
  for (const bool reduced : {false, true}) {
    for (int64_t i = 0; i <= split; ++i) {
      if (axes[i].reduced != reduced) continue;
      if (i == split) chunk_axis_ = static_cast<int>(grid_.size());
      grid_.push_back(i == split ? CeilDiv(axes[i].size, chunk) : axes[i].size);
      grid_axes_.push_back(axes[i].innermost);
      if (reduced) tiles_per_result_ *= grid_.back();
    }
  }
  if (split >= 0) last_chunk_ = axes[split].size - (grid_[chunk_axis_] - 1) * chunk;
}

Dims Tiling::last_tile_dims() const {
  Dims dims = tile_dims_;
  if (!grid_.empty()) dims[0] = last_chunk_;
  return dims;
}

Dims Tiling::GridStrides(DimSpan strides) const {
  Dims result = SelectDims(strides, grid_axes_);
  if (!grid_.empty()) result[chunk_axis_] *= tile_dims_[0];
  return result;
}

}  // namespace xla_like::kernels
