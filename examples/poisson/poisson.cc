// Solves Poisson's equation on a periodic cube with the distributed FFT, on four threads. The
// transforms are planned once, and no rank ever holds more than its shard.
//   bazel run //examples/poisson

#include <algorithm>
#include <cmath>
#include <complex>
#include <iostream>
#include <numbers>
#include <numeric>
#include <vector>

#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/fft.h"

namespace xla_like {
namespace {

constexpr int kRanks = 4;
constexpr int64_t kPoints = 48;  // Along each side, of length 2 pi.
constexpr double kTolerance = 1e-12;

struct Sample {
  double solution, laplacian;
};

// A solution that is known, to compare with.
Sample Manufactured(int mode, DimSpan index) {
  const double spacing = 2 * std::numbers::pi / kPoints;
  const double x = index[0] * spacing, y = index[1] * spacing, z = index[2] * spacing;
  const double u = std::sin(mode * x) * std::exp(std::cos(y) + std::sin(z));
  return {u, u * (-mode * mode + std::pow(std::sin(y), 2) - std::cos(y) + std::pow(std::cos(z), 2) -
                  std::sin(z))};
}

// Takes the right-hand side in `shard` to the solution whose mean is 0.
absl::Status Solve(LoadedFft& forward, LoadedFft& inverse, int rank, const Buffer& shard) {
  XL_RETURN_IF_ERROR(forward.Execute(rank, shard.view(), shard.view()));
  forward.plan().output.ForEachElement(rank, [&](DimSpan index, int64_t offset) {
    double squared = 0;  // The sides are equal, so the order of the axes does not matter.
    for (const int64_t i : index) squared += std::pow(std::min(i, kPoints - i), 2);
    shard.As<std::complex<double>>()[offset] *= squared > 0 ? -1 / squared : 0;
  });
  return inverse.Execute(rank, shard.view(), shard.view());
}

// The spectrum stays transposed between the two, which saves half of the exchanges.
absl::StatusOr<LoadedFft> Prepare(FftType type, int64_t last_size, Collectives& collectives) {
  const FftProblem problem = {.type = type,
                              .dims = {kPoints, kPoints, last_size},
                              .double_precision = true,
                              .transposed = true};
  XL_ASSIGN_OR_RETURN(const DistributedFft fft, DistributedFft::Plan(problem, kRanks));
  return LoadedFft::Load(fft, collectives);
}

absl::Status SolveSeveral() {
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(LoadedFft forward, Prepare(FftType::kRfft, kPoints, *threads));
  XL_ASSIGN_OR_RETURN(LoadedFft inverse, Prepare(FftType::kIrfft, kPoints / 2 + 1, *threads));
  std::vector<Buffer> shards(kRanks);
  for (Buffer& shard : shards) {
    XL_ASSIGN_OR_RETURN(shard, forward.AllocateShard());
  }
  for (int mode = 1; mode <= 3; ++mode) {
    std::vector<double> squared_errors(kRanks);
    XL_RETURN_IF_ERROR(forward.ForEachRank([&](int rank) -> absl::Status {
      const std::span<double> field = shards[rank].As<double>();
      forward.plan().input.ForEachElement(rank, [&](DimSpan index, int64_t offset) {
        field[offset] = Manufactured(mode, index).laplacian;
      });
      XL_RETURN_IF_ERROR(Solve(forward, inverse, rank, shards[rank]));
      inverse.plan().output.ForEachElement(rank, [&](DimSpan index, int64_t offset) {
        squared_errors[rank] += std::pow(field[offset] - Manufactured(mode, index).solution, 2);
      });
      return absl::OkStatus();
    }));
    const double error =
        std::sqrt(std::reduce(squared_errors.begin(), squared_errors.end()) / std::pow(kPoints, 3));
    std::cout << "Mode " << mode << ": the root-mean-square error is " << error << '\n';
    if (!(error < kTolerance)) return absl::InternalError("the solution is wrong");
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace xla_like

int main() {
  const absl::Status status = xla_like::SolveSeveral();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
