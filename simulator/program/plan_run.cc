#include "xla_like/simulator/program/plan_run.h"

#include <algorithm>
#include <utility>

#include "xla_like/core/status.h"
#include "xla_like/simulator/program/rank_run.h"

namespace xla_like::simulator {
namespace {

// Over all ranks. They take a few seconds.
constexpr int64_t kMaxSteps = 30'000'000;

absl::Status CheckFinished(const RunContext& context, const std::vector<RankRun>& ranks) {
  const auto stuck = std::ranges::find(ranks, false, &RankRun::finished);
  if (stuck == ranks.end()) return absl::OkStatus();
  return ErrorAt(
      stuck->position(),
      context.steps_left > 0
          ? InvalidArgument("rank ", stuck - ranks.begin(), " would wait here for ever")
          : absl::ResourceExhaustedError(absl::StrCat(
                "the simulation has not ended after ", kMaxSteps, " steps",
                ranks.size() == 1 ? ": a loop without a fixed count is followed to its end"
                                  : absl::StrCat(" of ", ranks.size(), " ranks that differ"))));
}

absl::Status RunRanks(RunContext& context, int num_ranks) {
  RunResult& result = context.result;
  result = {.simulated_ranks = num_ranks};
  for (const runtime::Routine& routine : context.plan.routines) {
    result.steps.emplace_back(routine.steps.size());
  }
  std::vector<RankRun> ranks;
  for (int device = 0; device < num_ranks; ++device) {
    ranks.emplace_back(context, device);
    context.runnable.push_back(num_ranks - 1 - device);
    if (context.settings.keep_timelines && device < kMaxTracedRanks) {
      result.timelines.emplace_back(/*keep_timeline=*/true);
    }
  }
  context.steps_left = kMaxSteps;
  while (!context.runnable.empty()) {
    RankRun& rank = ranks[context.runnable.back()];
    context.runnable.pop_back();
    rank.Run();
  }
  for (const RankRun& rank : ranks) result.time = Later(result.time, rank.now());
  for (std::vector<StepTotals>& routine : result.steps) {
    for (StepTotals& step : routine) {
      step = {step.calls / num_ranks, Split().Add(step.kernel, 1.0 / num_ranks),
              step.exposed_seconds / num_ranks, step.prefetched_seconds / num_ranks, step.limit};
    }
  }
  return CheckFinished(context, ranks);
}

}  // namespace

absl::Status CheckDistinctRanks(int num_ranks) {
  if (num_ranks <= kMaxDistinctRanks) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "at most ", kMaxDistinctRanks, " ranks can be simulated one by one, and the module has ",
      num_ranks, ". That is needed for rank_speeds, stragglers, sends, collectives that ",
      "leave ranks out, branches on the rank, and --no_collapse"));
}

absl::StatusOr<RunResult> RunPlan(const runtime::Plan& plan, const StepCosts& costs,
                                  const RunSettings& settings) {
  RunContext context{
      .plan = plan, .costs = costs, .settings = settings, .random = std::mt19937_64(settings.seed)};
  if (settings.collapse && settings.speeds.empty() && settings.straggler_probability == 0 &&
      costs.all_ranks_communicate_alike()) {
    XL_RETURN_IF_ERROR(RunRanks(context, 1));
    if (!context.control_varies_by_rank) return std::move(context.result);
  }
  XL_RETURN_IF_ERROR(CheckDistinctRanks(plan.grid.size()));
  context.meetings.emplace(plan);
  XL_RETURN_IF_ERROR(RunRanks(context, plan.grid.size()));
  return std::move(context.result);
}

}  // namespace xla_like::simulator
