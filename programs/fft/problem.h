// What to transform, in the terms of NumPy's fftn, and how a caller may steer the planner.

#ifndef XLA_LIKE_PROGRAMS_FFT_PROBLEM_H_
#define XLA_LIKE_PROGRAMS_FFT_PROBLEM_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "xla_like/hlo/attributes.h"
#include "xla_like/hlo/shape.h"

namespace xla_like {

// Which direction is divided by the number of points. kOrtho divides both by its root.
enum class FftNorm : uint8_t { kBackward, kOrtho, kForward };

// From the fewest exchanges to the most.
enum class FftDecomposition : uint8_t { kBatch, kSlab, kPencil, kFourStep, kBluestein };

// In the order of the enumerations.
inline constexpr auto kFftTypeNames =
    std::to_array<absl::string_view>({"fft", "ifft", "rfft", "irfft"});
inline constexpr auto kFftNormNames =
    std::to_array<absl::string_view>({"backward", "ortho", "forward"});
inline constexpr auto kFftDecompositionNames =
    std::to_array<absl::string_view>({"batch", "slab", "pencil", "four-step", "bluestein"});

constexpr absl::string_view NameOf(FftType type) { return kFftTypeNames[static_cast<int>(type)]; }
constexpr absl::string_view NameOf(FftDecomposition decomposition) {
  return kFftDecompositionNames[static_cast<int>(decomposition)];
}

struct FftProblem {
  FftType type = FftType::kFft;
  Dims dims;  // Of the whole input, as it is stored.
  bool double_precision = false;
  // Negative ones count from the end, and none means all. The last is the one that a real transform
  // halves. They number the axes in natural order, also for a transposed input.
  Dims axes;
  // One for each of `axes`: the input is cropped or padded with zeros to fit. None means the
  // input's, and 2 * (n - 1) for the last axis of an irfft.
  Dims lengths;
  // Rounds each length up to a product of 2, 3, 5 and 7.
  bool fast_lengths = false;
  FftNorm norm = FftNorm::kBackward;
  // The spectrum, be it output or input, has its two outermost transformed axes swapped, and is
  // split as the last transform leaves it.
  bool transposed = false;
};

struct FftOverrides {
  std::optional<FftDecomposition> decomposition;
  Dims mesh;  // Two factors of the number of ranks. Implies kPencil.
};

}  // namespace xla_like

#endif  // XLA_LIKE_PROGRAMS_FFT_PROBLEM_H_
