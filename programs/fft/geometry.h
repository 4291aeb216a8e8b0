// A problem that has been checked, with its defaults filled in.

#ifndef XLA_LIKE_PROGRAMS_FFT_GEOMETRY_H_
#define XLA_LIKE_PROGRAMS_FFT_GEOMETRY_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "xla_like/programs/fft/problem.h"

namespace xla_like {

// The signal is the input of a forward transform and the output of an inverse; the spectrum is the
// other side. Lists of sizes have one for every axis, in natural order.
struct FftGeometry {
  static absl::StatusOr<FftGeometry> Of(const FftProblem& problem);

  FftProblem problem;
  Dims axes;               // Ascending, but for the real axis, which is last.
  int64_t real_axis = -1;  // -1 in a complex transform.
  Dims signal, spectrum;
  Dims given;  // How much of the input is used. Beyond it, the transform sees zeros.
  // Axis i of the stored spectrum is axis `spectrum_order[i]` of the natural one.
  Dims spectrum_order;

  int rank() const { return static_cast<int>(signal.size()); }
  bool inverse() const { return IsInverse(problem.type); }
  Dims AxesFromLongest() const;
  ElementType real_type() const;
  ElementType complex_type() const;
  // What the norm asks for, beyond the division by the length that HLO's inverses make.
  double scale() const;
};

}  // namespace xla_like

#endif  // XLA_LIKE_PROGRAMS_FFT_GEOMETRY_H_
