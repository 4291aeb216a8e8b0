#include "xla_like/simulator/calibration/fit.h"

#include <cmath>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_format.h"
#include "xla_like/core/status.h"

namespace xla_like::simulator {
namespace {

// A probe also depends a little on the others' figures, so all are fitted several times over.
constexpr int kRounds = 4;
constexpr double kPrecision = 1.002;
// For each kind of figure.
constexpr std::pair<double, double> kRanges[] = {{1e3, 1e15}, {1e-10, 1}, {0.01, 1e5}};

// Keeps the machine's file short.
double ThreeDigits(double value) {
  return std::strtod(absl::StrFormat("%.3g", value).c_str(), nullptr);
}

// Bisects. A rate makes the time fall, and any other figure makes it rise.
absl::Status Fit(const MeasuredProbe& measured, Machine& machine) {
  const Probe& probe = *measured.probe;
  const auto seconds_with = [&](double value) -> absl::StatusOr<double> {
    probe.set(machine, value);
    XL_ASSIGN_OR_RETURN(const Prediction prediction, Predict(*measured.plan, machine));
    return prediction.time.total();
  };
  const bool is_rate = probe.figure == Probe::Figure::kRate;
  auto [low, high] = kRanges[static_cast<int>(probe.figure)];
  while (high > low * kPrecision) {
    const double middle = std::sqrt(low * high);
    XL_ASSIGN_OR_RETURN(const double seconds, seconds_with(middle));
    ((seconds > measured.seconds) == is_rate ? low : high) = middle;
  }
  probe.set(machine, ThreeDigits(low));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Machine> FitMachine(Machine machine, std::span<const MeasuredProbe> measured) {
  for (int round = 0; round < kRounds; ++round) {
    for (const MeasuredProbe& each : measured) XL_RETURN_IF_ERROR(Fit(each, machine));
  }
  return machine;
}

}  // namespace xla_like::simulator
