#include "xla_like/programs/fft/chirp.h"

#include <cstdlib>

#include "xla_like/hlo/labelled/twiddles.h"

namespace xla_like::programs {
namespace {

using enum HloOpcode;
using Array = labelled::LabelledArray;
using labelled::Label;

Array Multiples(HloBuilder& builder, Label label, int64_t count, int64_t step) {
  return Array::Iota(builder, ElementType::kF64, label, count).Apply(kMultiply, step);
}

// In turns. The square is reduced in integers, where that is exact.
Array Phase(const Chirp& chirp, Array index) {
  index.Apply(kSubtract, chirp.centre);
  Array square = Array(index).Apply(kAbs).Convert(ElementType::kU64);
  square.Apply(kMultiply, square).Apply(kRemainder, std::abs(chirp.square_period));
  return square.Convert(ElementType::kF64)
      .Apply(kDivide, chirp.square_period)
      .Apply(kAdd, index.Apply(kMultiply, chirp.slope));
}

}  // namespace

ChirpMatrix::ChirpMatrix(Label row, Label spare, int64_t rows, int64_t columns, Array own_columns,
                         ElementType type)
    : row_(row),
      fine_(spare),
      fine_rows_(labelled::SmallDivisors(rows).back()),
      type_(type),
      coarse_starts_(
          Multiples(own_columns.builder(), row, rows / fine_rows_, fine_rows_ * columns)),
      fine_starts_(Multiples(own_columns.builder(), spare, fine_rows_, columns)),
      own_columns_(std::move(own_columns)) {}

// For a quadratic, P(a + b + c) is a sum of terms in only two of a, b and c.
std::array<Array, 3> ChirpMatrix::Factors(const Chirp& chirp, double scale) const {
  const auto at_sum = [&](Array a, const Array& b) { return Phase(chirp, a.Apply(kAdd, b)); };
  const auto rise = [&](const Array& from) {
    return at_sum(from, fine_starts_).Apply(kSubtract, Phase(chirp, from));
  };
  const Array zero = Array::Scalar(own_columns_.builder(), ElementType::kF64, 0);
  return {Polar(at_sum(own_columns_, coarse_starts_), scale, type_),
          Polar(rise(own_columns_), 1, type_),
          Polar(rise(coarse_starts_).Apply(kSubtract, rise(zero)), 1, type_)};
}

Array ChirpMatrix::Times(Array x, const Chirp& chirp, double scale) const {
  x.Split(row_, fine_, fine_rows_);
  for (const Array& factor : Factors(chirp, scale)) x.Apply(kMultiply, factor);
  return x.Merge(row_, fine_);
}

Array ChirpMatrix::Sum(const Chirp& first, const Chirp& second) const {
  const auto values = [&](const Chirp& chirp) {
    std::array<Array, 3> factors = Factors(chirp, 1);
    return factors[0].Apply(kMultiply, factors[1]).Apply(kMultiply, factors[2]);
  };
  return values(first).Apply(kAdd, values(second)).Merge(row_, fine_);
}

}  // namespace xla_like::programs
