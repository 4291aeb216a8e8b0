// XLA's way to transform a sharded array: all-gathers, an fft of the whole, and a slice by rank.

#ifndef XLA_LIKE_HLO_PASSES_GATHERED_FFT_H_
#define XLA_LIKE_HLO_PASSES_GATHERED_FFT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "xla_like/hlo/labelled/labelled_array.h"
#include "xla_like/hlo/passes/device_indices.h"

namespace xla_like {

struct GatheredFft {
  // One all-gather. Together they are the axes of a mesh.
  struct Axis {
    HloInstruction* gather;
    labelled::Peers peers;  // Its groups, as an all-to-all spells them.
    // The dimension in which the slice takes the block of this axis's position, or -1.
    int64_t sliced = -1;
  };

  // Null unless `slice` ends the pattern, and at least one axis has a `sliced`.
  static std::optional<GatheredFft> Match(HloInstruction* slice, DeviceGrid grid,
                                          DeviceIndices& indices);

  std::vector<Axis> axes;  // The last all-gather comes first.
  HloInstruction* fft = nullptr;
  HloInstruction* slice = nullptr;
  // Where sizes do not divide, XLA crops what it has gathered, and pads before it slices.
  HloInstruction* pad = nullptr;

  HloInstruction* shard() const { return axes.back().gather->operand(0); }
};

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PASSES_GATHERED_FFT_H_
