// Takes every rank through a plan, in simulated time.

#ifndef XLA_LIKE_SIMULATOR_PROGRAM_PLAN_RUN_H_
#define XLA_LIKE_SIMULATOR_PROGRAM_PLAN_RUN_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/runtime/recorder.h"
#include "xla_like/simulator/program/split.h"
#include "xla_like/simulator/program/step_costs.h"

namespace xla_like::simulator {

// When ranks differ, each is simulated by itself, and there may be this many.
inline constexpr int kMaxDistinctRanks = 1 << 16;
// Timelines are kept for this many ranks.
inline constexpr int kMaxTracedRanks = 256;

struct RunSettings {
  std::vector<double> speeds;  // By device; empty if all are 1.
  double straggler_probability = 0, straggler_slowdown = 1;
  uint64_t seed = 0;
  double execution_seconds = 0;
  bool collectives_use_cores = false;
  // How long the arguments' memory takes to fill the room for prefetched weights.
  double prefetch_seconds = 0;
  std::map<std::string, int64_t> iterations;  // As in PredictionOptions.
  bool collapse = true;
  bool keep_timelines = false;
};

// Means over the ranks, for a whole execution.
struct StepTotals {
  double calls = 0;
  Split kernel;
  double exposed_seconds = 0;  // Spent waiting for the step's communication, or for late peers.
  double prefetched_seconds = 0;
  const std::string* limit = nullptr;  // The unit or memory that bound the kernel last.
};

struct RunResult {
  Split time;                                  // Along the critical path.
  int simulated_ranks;                         // 1 if one stood for all.
  std::vector<std::vector<StepTotals>> steps;  // By routine.
  // What depends on data: the loops with their assumed iterations, and the conditionals.
  std::map<const HloInstruction*, int64_t> assumed_loops;
  std::set<const HloInstruction*> assumed_branches;
  std::vector<runtime::Recorder> timelines;  // Of the first simulated ranks.
};

// Refuses more than kMaxDistinctRanks.
absl::Status CheckDistinctRanks(int num_ranks);

absl::StatusOr<RunResult> RunPlan(const runtime::Plan& plan, const StepCosts& costs,
                                  const RunSettings& settings);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_PROGRAM_PLAN_RUN_H_
