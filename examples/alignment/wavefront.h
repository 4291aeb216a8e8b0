// Gap-affine global alignment by wavefronts, as an HLO program on a grid of ranks.

#ifndef XLA_LIKE_EXAMPLES_ALIGNMENT_WAVEFRONT_H_
#define XLA_LIKE_EXAMPLES_ALIGNMENT_WAVEFRONT_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/hlo/module.h"

namespace xla_like::alignment {

// A match is free, and a gap of n letters costs `gap_open` + n * `gap_extend`.
struct Penalties {
  int mismatch = 4;
  int gap_open = 6;
  int gap_extend = 2;
};

// Ranks are replicas, numbered row-major.
struct Grid {
  int rows = 12;
  int columns = 12;
};

// Every rank takes the pattern and the text, as u8, and returns the least penalty, as s32.
absl::StatusOr<std::unique_ptr<HloModule>> BuildWavefrontModule(int64_t pattern_length,
                                                                int64_t text_length,
                                                                Penalties penalties, Grid grid);

// Runs that program with a thread for each rank.
absl::StatusOr<int64_t> WavefrontScore(absl::string_view pattern, absl::string_view text,
                                       Penalties penalties, Grid grid);

}  // namespace xla_like::alignment

#endif  // XLA_LIKE_EXAMPLES_ALIGNMENT_WAVEFRONT_H_
