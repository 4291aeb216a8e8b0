#include "xla_like/cli/simulate/fft_prediction.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/cli/units.h"
#include "xla_like/core/status.h"
#include "xla_like/programs/fft/program.h"
#include "xla_like/simulation.h"

namespace xla_like::simulate {
namespace {

// The sweep goes this far, or to the user's own size if that is larger.
constexpr double kMostElements = 1e11;
constexpr int kMostDoublings = 40;

struct Size {
  Dims dims;
  double elements;
  double one_rank, all_ranks;  // Seconds.

  bool pays() const { return all_ranks < one_rank; }
  std::string name() const { return absl::StrJoin(dims, "x"); }
};

absl::StatusOr<Executable> CompileFft(const FftPlan& plan) {
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, BuildFftModule(plan));
  return Executable::Compile(std::move(module), ForSimulation());
}

absl::StatusOr<double> SecondsOf(const FftProblem& problem, int ranks,
                                 const FftOverrides& overrides, const simulator::Machine& machine,
                                 const simulator::PredictionOptions& options) {
  XL_ASSIGN_OR_RETURN(const FftPlan plan, PlanFft(problem, ranks, overrides));
  XL_ASSIGN_OR_RETURN(const Executable executable, CompileFft(plan));
  XL_ASSIGN_OR_RETURN(const auto prediction,
                      simulator::Predict(executable.plan(), machine, options));
  return prediction.time.total();
}

// With every transformed axis doubled that often. Empty if it becomes too small or too large.
std::optional<FftProblem> Resized(const FftPlan& plan, int doublings) {
  const FftGeometry& geometry = plan.geometry;
  FftProblem problem = geometry.problem;
  if (doublings == 0) return problem;
  problem.axes = geometry.axes;
  problem.lengths.clear();
  Dims dims = geometry.signal;
  double elements = Product(dims);
  for (int64_t axis : geometry.axes) {
    const double length = std::ceil(std::ldexp(dims[axis], doublings));
    elements *= length / dims[axis];
    if (length < 2 || (doublings > 0 && elements > kMostElements)) return std::nullopt;
    problem.lengths.push_back(dims[axis] = static_cast<int64_t>(length));
  }
  if (elements < plan.ranks) return std::nullopt;
  if (problem.type == FftType::kIrfft) dims[geometry.real_axis] = dims[geometry.real_axis] / 2 + 1;
  problem.dims = geometry.inverse() ? SelectDims(dims, geometry.spectrum_order) : dims;
  return problem;
}

std::vector<Size> Sweep(const FftPlan& plan, const FftOverrides& overrides,
                        const simulator::Machine& machine,
                        const simulator::PredictionOptions& options) {
  simulator::Machine single = machine;
  single.clear_rank_speeds();
  std::vector<Size> sizes;
  for (int doublings = -kMostDoublings; doublings <= kMostDoublings; ++doublings) {
    const std::optional<FftProblem> problem = Resized(plan, doublings);
    if (!problem) continue;
    const absl::StatusOr<double> one = SecondsOf(*problem, 1, {}, single, {});
    const absl::StatusOr<double> all = SecondsOf(*problem, plan.ranks, overrides, machine, options);
    if (one.ok() && all.ok())
      sizes.push_back({problem->dims, 1.0 * Product(problem->dims), *one, *all});
  }
  return sizes;
}

void AddSweep(const std::vector<Size>& sizes, int ranks, Findings& findings) {
  const std::string many = absl::StrCat(ranks, " ranks");
  Table table{"The same proportions at other sizes", {"Shape", ">1 rank", ">" + many, ">Speed-up"}};
  Plot plot{"From which size distribution pays",
            "One rank is taken to have room for any size.",
            {"Elements", ""},
            {"Time", "s"},
            {{many}, {"1 rank"}}};
  std::vector<Json> entries;
  for (const Size& size : sizes) {
    table.rows.push_back({size.name(), Seconds(size.one_rank), Seconds(size.all_ranks),
                          absl::StrFormat("%.2fx", size.one_rank / size.all_ranks)});
    plot.series[0].points.push_back({size.elements, size.all_ranks, size.name()});
    plot.series[1].points.push_back({size.elements, size.one_rank, size.name()});
    entries.push_back(Json::Object({{"shape", size.name()},
                                    {"seconds", size.all_ranks},
                                    {"one_rank_seconds", size.one_rank}}));
  }
  const auto first =
      std::find_if_not(sizes.rbegin(), sizes.rend(), std::mem_fn(&Size::pays)).base();
  const bool pays = first != sizes.end();
  findings.report.facts.emplace_back(
      "Pays from", pays ? absl::StrCat(first->name(), ": from there on, ", many, " beat one")
                        : absl::StrCat("no size up to ", sizes.back().name(), ": ", many,
                                       " bring more memory, but one is faster"));
  findings.report.tables.push_back(std::move(table));
  findings.report.plots.insert(findings.report.plots.begin(), std::move(plot));
  findings.json.insert(findings.json.end(),
                       {{"distribution_pays", pays}, {"sizes", Json::Array(entries)}});
  if (pays) findings.json.emplace_back("pays_from", first->name());
}

}  // namespace

absl::StatusOr<Findings> PredictFft(const FftPlan& plan, const FftOverrides& overrides,
                                    const MachineFlags& target) {
  XL_ASSIGN_OR_RETURN(const simulator::Machine machine, LoadMachine(target.machine));
  XL_ASSIGN_OR_RETURN(const Executable executable, CompileFft(plan));
  XL_ASSIGN_OR_RETURN(Findings findings,
                      target.Predict(absl::StrCat("The ", NameOf(plan.geometry.problem.type),
                                                  " of ", plan.input.whole.ToString()),
                                     executable.plan(), machine));
  if (plan.ranks == 1 || Product(plan.geometry.signal) == 0) return findings;
  const std::vector<Size> sizes = Sweep(plan, overrides, machine, target.options);
  if (!sizes.empty()) AddSweep(sizes, plan.ranks, findings);
  return findings;
}

}  // namespace xla_like::simulate
