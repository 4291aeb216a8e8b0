#include "xla_like/programs/fft/geometry.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/programs/fft/lengths.h"

namespace xla_like {
namespace {

// The programs split axes, and HLO limits the rank of an array.
constexpr int kMaxAxes = kMaxRank - 4;

absl::Status CheckSize(DimSpan dims) {
  if (std::ranges::min(dims) >= 0 && Shape(ElementType::kC128, dims).FitsLimits()) {
    return absl::OkStatus();
  }
  return InvalidArgument("expected an array of 0 to 2^44 elements, found ",
                         absl::StrJoin(dims, "x"));
}

// In the caller's order.
absl::StatusOr<Dims> ResolveAxes(DimSpan asked, int64_t rank) {
  if (asked.empty()) return IotaDims(rank);
  Dims axes;
  for (const int64_t axis : asked) {
    if (axis < -rank || axis >= rank) {
      return InvalidArgument("axis ", axis, " is out of range for an array of ", rank,
                             rank == 1 ? " axis" : " axes");
    }
    axes.push_back((axis + rank) % rank);
    if (std::ranges::count(axes, axes.back()) > 1) {
      return InvalidArgument("axis ", axes.back(), " is listed twice");
    }
  }
  return axes;
}

Dims SpectrumOrder(Dims axes, int64_t rank, bool transposed) {
  Dims order = IotaDims(rank);
  std::ranges::sort(axes);
  if (transposed && axes.size() > 1) std::swap(order[axes[0]], order[axes[1]]);
  return order;
}

absl::StatusOr<Dims> SignalDims(const FftProblem& problem, DimSpan axes, const Dims& input) {
  if (!problem.lengths.empty() && problem.lengths.size() != axes.size()) {
    return InvalidArgument("expected a length for each of the ", axes.size(),
                           " transformed axes, found ", problem.lengths.size());
  }
  Dims signal = input;
  if (problem.type == FftType::kIrfft) signal[axes.back()] = 2 * (input[axes.back()] - 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    int64_t& length = signal[axes[i]];
    if (!problem.lengths.empty()) {
      length = problem.lengths[i] == -1 ? input[axes[i]] : problem.lengths[i];
    }
    if (input[axes[i]] == 0) return InvalidArgument("axis ", axes[i], " has nothing to transform");
    if (length < 1) {
      return InvalidArgument("expected a length of at least 1 along axis ", axes[i], ", found ",
                             length);
    }
    XL_RETURN_IF_ERROR(CheckSize({length}));
    if (problem.fast_lengths) length = programs::NextFastLength(length);
  }
  XL_RETURN_IF_ERROR(CheckSize(signal));
  return signal;
}

}  // namespace

absl::StatusOr<FftGeometry> FftGeometry::Of(const FftProblem& problem) {
  const int64_t rank = std::ssize(problem.dims);
  if (rank < 1 || rank > kMaxAxes) {
    return InvalidArgument("expected an array of 1 to ", kMaxAxes, " axes, found ", rank);
  }
  XL_RETURN_IF_ERROR(CheckSize(problem.dims));
  FftGeometry geometry = {.problem = problem};
  Dims& axes = geometry.axes;
  XL_ASSIGN_OR_RETURN(axes, ResolveAxes(problem.axes, rank));
  geometry.spectrum_order = SpectrumOrder(axes, rank, problem.transposed);
  const Dims input = geometry.inverse()
                         ? SelectDims(problem.dims, InversePermutation(geometry.spectrum_order))
                         : problem.dims;
  XL_ASSIGN_OR_RETURN(geometry.signal, SignalDims(problem, axes, input));
  geometry.spectrum = geometry.signal;
  if (IsReal(problem.type)) {
    geometry.real_axis = axes.back();
    geometry.spectrum[axes.back()] = geometry.signal[axes.back()] / 2 + 1;
  }
  std::sort(axes.begin(), axes.end() - (IsReal(problem.type) ? 1 : 0));
  geometry.given = geometry.inverse() ? geometry.spectrum : geometry.signal;
  for (const int64_t axis : axes)
    geometry.given[axis] = std::min(geometry.given[axis], input[axis]);
  return geometry;
}

Dims FftGeometry::AxesFromLongest() const {
  Dims sorted = axes;
  std::ranges::sort(sorted, {}, [this](int64_t axis) { return std::pair(-signal[axis], axis); });
  return sorted;
}

ElementType FftGeometry::real_type() const {
  return problem.double_precision ? ElementType::kF64 : ElementType::kF32;
}

ElementType FftGeometry::complex_type() const {
  return problem.double_precision ? ElementType::kC128 : ElementType::kC64;
}

double FftGeometry::scale() const {
  if (problem.norm == FftNorm::kBackward) return 1;
  const auto points = static_cast<double>(Product(SelectDims(signal, axes)));
  const double factor = problem.norm == FftNorm::kOrtho ? std::sqrt(points) : points;
  return inverse() ? factor : 1 / factor;
}

}  // namespace xla_like
