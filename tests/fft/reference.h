// NumPy's transforms of a whole array, in extended precision and with no library.

#ifndef XLA_LIKE_TESTS_FFT_REFERENCE_H_
#define XLA_LIKE_TESTS_FFT_REFERENCE_H_

#include <complex>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "xla_like/programs/fft/problem.h"

namespace xla_like {

struct ExactArray {
  Dims dims;
  std::vector<std::complex<long double>> values;

  // Values that every floating-point type of 32 bits or more holds exactly.
  static ExactArray Random(DimSpan dims, bool real, uint32_t seed);
  // These are for f32, f64, c64 and c128.
  static ExactArray FromBytes(const Shape& shape, absl::string_view bytes);
  std::string Bytes(ElementType type) const;

  ExactArray Transposed(DimSpan order) const;
};

// Does not read `problem.fast_lengths`.
ExactArray ReferenceFft(const FftProblem& problem, ExactArray input);

// In the L2 norm. Infinite if the shapes differ.
double RelativeError(const ExactArray& found, const ExactArray& expected);
inline double Tolerance(const FftProblem& problem) {
  return problem.double_precision ? 1e-14 : 1e-6;
}

// Fixed, unless the tests are run with --gtest_shuffle.
uint32_t TestSeed();

// Any type, norm and order, with `num_axes` transformed axes, and batch axes and padding at times.
FftProblem RandomProblem(std::mt19937& random, int num_axes);
// Those of `xla_like fft`, but for the shape.
std::string FlagsOf(const FftProblem& problem);

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_FFT_REFERENCE_H_
