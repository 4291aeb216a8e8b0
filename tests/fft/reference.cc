#include "xla_like/tests/fft/reference.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numbers>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace xla_like {
namespace {

using Complex = std::complex<long double>;
using Line = std::vector<Complex>;

// `roots` are those of unity, for a multiple of the line's length.
Line Dft(const Line& x, const Line& roots) {
  const size_t n = x.size();
  if (n == 1) return x;
  size_t radix = 2;
  while (n % radix != 0) ++radix;
  Line sum(n), part(n / radix);
  for (size_t r = 0; r < radix; ++r) {
    for (size_t i = 0; i < part.size(); ++i) part[i] = x[i * radix + r];
    const Line transformed = Dft(part, roots);
    for (size_t k = 0; k < n; ++k) {
      sum[k] += transformed[k % part.size()] * roots[k * r % n * (roots.size() / n)];
    }
  }
  return sum;
}

Line TransformLine(FftType type, Line line, const Line& roots) {
  const size_t length = roots.size();
  line.resize(length);
  if (type == FftType::kIrfft) {
    for (size_t k = length / 2 + 1; k < length; ++k) line[k] = std::conj(line[length - k]);
  }
  line = Dft(line, roots);
  if (type == FftType::kRfft) line.resize(length / 2 + 1);
  if (type == FftType::kIrfft) {
    for (Complex& value : line) value = value.real();
  }
  return line;
}

ExactArray TransformAxis(const ExactArray& x, FftType type, FftNorm norm, int64_t axis,
                         int64_t length) {
  Line roots(length);
  const long double step = (IsInverse(type) ? 2 : -2) * std::numbers::pi_v<long double> / length;
  for (int64_t k = 0; k < length; ++k) roots[k] = std::polar(1.0L, step * k);
  long double divisor = (norm == FftNorm::kBackward) == IsInverse(type) ? length : 1;
  if (norm == FftNorm::kOrtho) divisor = std::sqrt(static_cast<long double>(length));

  ExactArray y = {x.dims};
  y.dims[axis] = type == FftType::kRfft ? length / 2 + 1 : length;
  y.values.resize(Product(y.dims));
  const int64_t inner = RowMajorStrides(x.dims)[axis];
  for (int64_t outer = 0; outer < Product(DimSpan(x.dims).first(axis)); ++outer) {
    for (int64_t i = 0; i < inner; ++i) {
      const auto at = [&](const Dims& dims, int64_t j) {
        return (outer * dims[axis] + j) * inner + i;
      };
      Line line(x.dims[axis]);
      for (size_t j = 0; j < line.size(); ++j) line[j] = x.values[at(x.dims, j)];
      line = TransformLine(type, line, roots);
      for (size_t j = 0; j < line.size(); ++j) y.values[at(y.dims, j)] = line[j] / divisor;
    }
  }
  return y;
}

bool IsDouble(ElementType type) { return type == ElementType::kF64 || type == ElementType::kC128; }

template <typename Real>
long double Take(absl::string_view& bytes) {
  Real value = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof(value)));
  return value;
}

template <typename Real>
void Put(long double exact, std::string& bytes) {
  const auto value = static_cast<Real>(exact);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

}  // namespace

ExactArray ExactArray::Random(DimSpan dims, bool real, uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  ExactArray array = {Dims(dims.begin(), dims.end()), Line(Product(dims))};
  for (Complex& value : array.values) value = {normal(random), real ? 0 : normal(random)};
  return array;
}

ExactArray ExactArray::FromBytes(const Shape& shape, absl::string_view bytes) {
  const auto take = IsDouble(shape.type()) ? Take<double> : Take<float>;
  ExactArray array = {shape.dims(), Line(shape.element_count())};
  for (Complex& value : array.values)
    value = {take(bytes), IsComplex(shape.type()) ? take(bytes) : 0};
  return array;
}

std::string ExactArray::Bytes(ElementType type) const {
  const auto put = IsDouble(type) ? Put<double> : Put<float>;
  std::string bytes;
  for (const Complex& value : values) {
    put(value.real(), bytes);
    if (IsComplex(type)) put(value.imag(), bytes);
  }
  return bytes;
}

ExactArray ExactArray::Transposed(DimSpan order) const {
  ExactArray result = {SelectDims(dims, order), values};
  const Dims from = SelectDims(RowMajorStrides(dims), order), to = RowMajorStrides(result.dims);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    int64_t source = 0;
    for (size_t d = 0; d < order.size(); ++d) source += i / to[d] % result.dims[d] * from[d];
    result.values[i] = values[source];
  }
  return result;
}

ExactArray ReferenceFft(const FftProblem& problem, ExactArray input) {
  const int64_t rank = std::ssize(problem.dims);
  Dims axes = problem.axes.empty() ? IotaDims(rank) : problem.axes;
  for (int64_t& axis : axes) axis = (axis + rank) % rank;
  Dims order = IotaDims(rank), sorted = axes;
  std::ranges::sort(sorted);
  if (problem.transposed && axes.size() > 1) std::swap(order[sorted[0]], order[sorted[1]]);

  const bool inverse = IsInverse(problem.type);
  ExactArray x = inverse ? input.Transposed(order) : std::move(input);
  for (size_t step = 0; step < axes.size(); ++step) {
    const size_t i = inverse ? step : axes.size() - 1 - step;
    const FftType complex_type = inverse ? FftType::kIfft : FftType::kFft;
    const FftType type = i + 1 == axes.size() ? problem.type : complex_type;
    const int64_t size = x.dims[axes[i]];
    const int64_t usual = type == FftType::kIrfft ? 2 * (size - 1) : size;
    x = TransformAxis(x, type, problem.norm, axes[i],
                      problem.lengths.empty() ? usual : problem.lengths[i]);
  }
  return inverse ? x : x.Transposed(order);
}

double RelativeError(const ExactArray& found, const ExactArray& expected) {
  if (found.dims != expected.dims) return std::numeric_limits<double>::infinity();
  long double error = 0, size = 0;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    error += std::norm(found.values[i] - expected.values[i]);
    size += std::norm(expected.values[i]);
  }
  return error == 0 ? 0 : static_cast<double>(std::sqrt(error / size));
}

uint32_t TestSeed() {
  return GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
}

FftProblem RandomProblem(std::mt19937& random, int num_axes) {
  const auto below = [&](int64_t limit) -> int64_t { return random() % limit; };
  const int64_t longest = num_axes == 1 ? 400 : num_axes == 2 ? 48 : num_axes == 3 ? 14 : 6;
  const auto length = [&] { return 1 + below(below(4) == 0 ? 4 : longest); };
  FftProblem problem = {.type = static_cast<FftType>(below(4)),
                        .double_precision = below(2) == 0,
                        .norm = static_cast<FftNorm>(below(3)),
                        .transposed = below(2) == 0};
  const int64_t rank = num_axes + (below(2) == 0 ? 0 : 1 + below(2));
  for (int64_t axis = 0; axis < rank; ++axis) problem.dims.push_back(1 + below(5));
  problem.axes = IotaDims(rank);
  std::ranges::shuffle(problem.axes, random);
  problem.axes.resize(num_axes);
  bool resized = below(3) == 0;
  for (int64_t& axis : problem.axes) {
    problem.dims[axis] = length();
    resized |= problem.type == FftType::kIrfft && problem.dims[axis] == 1;
    if (below(4) == 0) axis -= rank;
  }
  for (int i = 0; i < num_axes && resized; ++i) problem.lengths.push_back(length());
  return problem;
}

std::string FlagsOf(const FftProblem& problem) {
  return absl::StrFormat(
      "--type %s --dtype %s %s%s --norm %s%s%s%s", NameOf(problem.type),
      problem.double_precision ? "c128" : "c64",
      problem.axes.empty() ? "" : "--axes=", absl::StrJoin(problem.axes, ","),
      kFftNormNames[static_cast<int>(problem.norm)], problem.lengths.empty() ? "" : " --lengths ",
      absl::StrJoin(problem.lengths, ","), problem.transposed ? " --transposed" : "");
}

}  // namespace xla_like
