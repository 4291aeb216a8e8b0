// Moves between a whole array and the tile of it that a partition holds.

#ifndef XLA_LIKE_HLO_PASSES_TILING_H_
#define XLA_LIKE_HLO_PASSES_TILING_H_

#include "absl/status/statusor.h"
#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/text/sharding_reader.h"

namespace xla_like {

// An error unless `tiling` fits both `whole` and `grid`.
absl::StatusOr<Shape> TileShape(const Shape& whole, const TileAssignment& tiling, DeviceGrid grid);

// Each of these needs a tiling that fits.
HloInstruction* SliceOwnTile(HloBuilder& builder, HloInstruction* whole,
                             const TileAssignment& tiling);
HloInstruction* GatherTiles(HloBuilder& builder, HloInstruction* tile, const TileAssignment& tiling,
                            DeviceGrid grid);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PASSES_TILING_H_
