// The ways to spread a transform over ranks, each with its best parameters for a problem.

#ifndef XLA_LIKE_PROGRAMS_FFT_DECOMPOSITION_H_
#define XLA_LIKE_PROGRAMS_FFT_DECOMPOSITION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/programs/fft/geometry.h"
#include "xla_like/programs/shard_layout.h"

namespace xla_like::programs {

// A long axis, read as a row-major matrix. Ranks hold blocks of its rows.
struct Folding {
  int64_t rows = 1;
  int64_t columns = 1;
};

struct Decomposition {
  FftDecomposition kind = FftDecomposition::kBatch;
  // The signal's axis `axes[i]` is split over `mesh[i]`. A slab or a pencil lists one more axis,
  // and exchanges until `axes[i + 1]` is split over `mesh[i]`.
  Dims axes;
  std::vector<MeshAxis> mesh;
  // A shard's size along each axis, in complex numbers, with the signal's axes split. It has room
  // for every stage, so that a donated input can hold any of them.
  Dims room;

  // For four-step and Bluestein: the lengths of the two passes, and how the two sides are stored.
  Folding passes, signal, spectrum;
  // Whether the four-step spectrum stays as the second pass leaves it, without its last exchange.
  bool strided_spectrum = false;
  // The part of a shard that is there only for Bluestein's convolution.
  int64_t spare_elements = 0;

  bool folds_axis() const { return kind >= FftDecomposition::kFourStep; }
  int64_t shard_elements() const { return Product(room) - spare_elements; }
  // "axis 0 is split over 4 ranks, ...".
  std::string Describe() const;
};

// The error says why this kind does not apply. `mesh` is empty, or a pencil's.
absl::StatusOr<Decomposition> Decompose(const FftGeometry& geometry, int ranks,
                                        FftDecomposition kind, DimSpan mesh);

}  // namespace xla_like::programs

#endif  // XLA_LIKE_PROGRAMS_FFT_DECOMPOSITION_H_
