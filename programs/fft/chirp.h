// The chirps of Bluestein's method, on a long axis that is folded into a matrix.

#ifndef XLA_LIKE_PROGRAMS_FFT_CHIRP_H_
#define XLA_LIKE_PROGRAMS_FFT_CHIRP_H_

#include <array>
#include <cstdint>

#include "xla_like/hlo/labelled/labelled_array.h"

namespace xla_like::programs {

// At index n, exp(2 pi i (m^2 / `square_period` + m * `slope`)) with m = n - `centre`. The period
// may be negative, and |m| is below 2^32.
struct Chirp {
  int64_t square_period;
  double slope = 0;
  int64_t centre = 0;
};

// A rank's part of the matrix: all rows, and some columns.
class ChirpMatrix {
 public:
  using Array = labelled::LabelledArray;

  // `own_columns` lists their numbers in f64. `spare` is a label that is not in use.
  ChirpMatrix(labelled::Label row, labelled::Label spare, int64_t rows, int64_t columns,
              Array own_columns, ElementType type);

  Array Times(Array x, const Chirp& chirp, double scale) const;
  Array Sum(const Chirp& first, const Chirp& second) const;

 private:
  // Small tables whose product is the chirp, with the rows split into `row_` and `fine_`.
  std::array<Array, 3> Factors(const Chirp& chirp, double scale) const;

  const labelled::Label row_, fine_;
  const int64_t fine_rows_;
  const ElementType type_;
  // An index is the sum of these.
  const Array coarse_starts_, fine_starts_, own_columns_;
};

}  // namespace xla_like::programs

#endif  // XLA_LIKE_PROGRAMS_FFT_CHIRP_H_
