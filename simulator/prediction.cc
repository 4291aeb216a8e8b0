#include "xla_like/simulator/prediction.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"
#include "xla_like/simulator/bottleneck.h"
#include "xla_like/simulator/machine/machine.h"
#include "xla_like/simulator/program/plan_run.h"

namespace xla_like::simulator {
namespace {

// A trace of all ranks together stays about as large as that of a real run on a few.
constexpr size_t kMaxTraceEvents = 400'000;

absl::StatusOr<int> FindHome(const Machine& machine, const std::string& name) {
  if (name.empty()) return FindMemory(machine, Memory::MAIN).value_or(0);
  std::vector<std::string> names;
  for (const Memory& memory : machine.memories()) {
    if (absl::EqualsIgnoreCase(memory.name(), name)) return names.size();
    names.push_back(memory.name());
  }
  return InvalidArgument("arguments_in: expected one of the memories of ", machine.name(), " (",
                         absl::StrJoin(names, ", "), "), found \"", name, "\"");
}

absl::StatusOr<RunSettings> SettingsOf(const Machine& machine, const PredictionOptions& options,
                                       int home, int num_ranks) {
  RunSettings settings{.straggler_probability = machine.stragglers().probability(),
                       .straggler_slowdown = machine.stragglers().slowdown(),
                       .seed = machine.stragglers().seed(),
                       .execution_seconds = machine.execution_seconds(),
                       .collectives_use_cores = machine.collectives_use_cores(),
                       .iterations = options.iterations,
                       .collapse = options.collapse,
                       .keep_timelines = options.keep_timelines};
  const std::optional<int> scratchpad = FindMemory(machine, Memory::SCRATCHPAD);
  if (options.prefetch && scratchpad && *scratchpad != home) {
    settings.prefetch_seconds =
        machine.memories(*scratchpad).bytes() / 2 / machine.memories(home).bytes_per_second();
  }
  for (int i = 0; i < machine.rank_speeds_size(); ++i) {
    settings.speeds.resize(num_ranks, 1);
    for (int64_t rank : machine.rank_speeds(i).ranks()) {
      if (rank >= num_ranks) {
        return InvalidArgument(machine.name(), ": rank_speeds[", i,
                               "].ranks: expected ranks below ", num_ranks,
                               ", as the module has, found ", rank);
      }
      settings.speeds[rank] = machine.rank_speeds(i).speed();
    }
  }
  return settings;
}

absl::Status CheckLoopNames(const runtime::Plan& plan, const PredictionOptions& options) {
  std::set<std::string> loops;
  for (const runtime::Routine& routine : plan.routines) {
    for (const runtime::Step& step : routine.steps) {
      const auto* loop = std::get_if<runtime::WhileAction>(&step.action);
      if (loop != nullptr && loop->trip_count == runtime::kNone)
        loops.insert(step.instruction->name());
    }
  }
  for (const auto& [name, count] : options.iterations) {
    if (name.empty() || loops.contains(name)) continue;
    return InvalidArgument("iterations: expected a loop without a fixed count (",
                           loops.empty() ? "there is none" : absl::StrJoin(loops, ", "),
                           "), found \"", name, "\"");
  }
  return absl::OkStatus();
}

std::vector<std::string> Assumptions(const RunResult& run) {
  std::vector<std::string> notes;
  notes.reserve(run.assumed_loops.size() + run.assumed_branches.size());
  for (const auto& [loop, iterations] : run.assumed_loops) {
    notes.push_back(absl::StrCat("Data decide how often the loop ", loop->name(),
                                 " runs. It is priced as with --iterations ", loop->name(), "=",
                                 iterations, "."));
  }
  for (const HloInstruction* conditional : run.assumed_branches) {
    notes.push_back(absl::StrCat("Data decide the conditional ", conditional->name(),
                                 ". Its dearest branch is priced."));
  }
  return notes;
}

void NoteWhatDoesNotFit(const MemoryUse& use, const Machine& machine, int home,
                        std::vector<std::string>& notes) {
  std::vector<double> needed(machine.memories_size());
  needed[FindMemory(machine, Memory::MAIN).value_or(0)] =
      use.peak() - use.donatable - use.arguments;
  needed[home] += use.arguments;
  for (int i = 0; i < machine.memories_size(); ++i) {
    const Memory& memory = machine.memories(i);
    if (!memory.has_bytes() || needed[i] <= memory.bytes()) continue;
    notes.push_back(absl::StrFormat("It does not fit: a rank needs %.4g GB of %s, and has %.4g GB.",
                                    needed[i] / 1e9, memory.name(), memory.bytes() / 1e9));
  }
}

InstructionCost KernelRow(InstructionCost row, const KernelCost& cost, const StepTotals& totals,
                          const Memory& home) {
  row.time = totals.kernel;
  row.limit = *totals.limit;
  row.seconds_alone = totals.kernel.total() / totals.calls;
  row.operations = cost.operations;
  row.bytes = cost.bytes;
  row.reread_bytes = cost.reread_bytes;
  row.prefetched_bytes = totals.prefetched_seconds / totals.calls * home.bytes_per_second();
  return row;
}

InstructionCost CommunicationRow(InstructionCost row, const PricedCommunication& priced,
                                 const StepTotals& totals, const Machine& machine) {
  const CollectiveCost& cost = priced.cost;
  if (cost.seconds() > 0) {
    row.time.Add({.latency = cost.latency_seconds, .network = cost.bandwidth_seconds},
                 totals.exposed_seconds / cost.seconds());
  }
  row.limit = cost.network < 0 ? "nothing" : machine.networks(cost.network).name();
  row.seconds_alone = cost.seconds();
  row.bytes = priced.request.Bytes(priced.groups ? priced.groups->groups[0].size : 1);
  row.request = priced.request;
  row.groups = priced.groups;
  row.algorithm = cost.algorithm;
  return row;
}

void AddRows(const runtime::Step& step, const StepCost& cost, const StepTotals& totals,
             const Machine& machine, int home, Prediction& prediction) {
  if (totals.calls == 0) return;
  const HloInstruction& instruction = *step.instruction;
  InstructionCost row{instruction.name(), std::string(HloOpcodeName(instruction.opcode())),
                      totals.calls};
  if (totals.limit != nullptr) {
    prediction.instructions.push_back(KernelRow(row, cost.kernel, totals, machine.memories(home)));
  }
  if (cost.kernel.unknown_work != nullptr) {
    prediction.notes.push_back(absl::StrCat("Only the bytes of the custom call ",
                                            cost.kernel.unknown_work->custom_call().target,
                                            " are priced."));
  }
  if (cost.communication == nullptr) return;
  if (!IsCollective(instruction.opcode())) {
    row.opcode = std::string(OperationKindName(step.communication()->kind));
  }
  prediction.instructions.push_back(CommunicationRow(row, *cost.communication, totals, machine));
  if (step.communication()->kind == OperationKind::kRaggedAllToAll) {
    prediction.notes.push_back(absl::StrCat("The sizes in ", instruction.name(),
                                            " are data. Its whole input is spread evenly."));
  }
}

// An instruction may run in several steps, as a fused FFT does.
void NumberNamesakes(std::vector<InstructionCost>& rows) {
  std::map<std::pair<std::string, std::string>, std::vector<InstructionCost*>> alike;
  for (InstructionCost& row : rows) alike[{row.name, row.opcode}].push_back(&row);
  for (const auto& [key, steps] : alike) {
    if (steps.size() == 1) continue;
    for (size_t i = 0; i < steps.size(); ++i) absl::StrAppend(&steps[i]->name, "#", i + 1);
  }
}

void AddTimelines(const RunResult& run, int num_ranks, Prediction& prediction) {
  std::vector<std::string>& timelines = prediction.timelines;
  size_t events = 0;
  for (int rank = 0; rank < std::min(num_ranks, kMaxTracedRanks) && events < kMaxTraceEvents;
       ++rank) {
    const runtime::Recorder& recorder = run.timelines[rank % run.timelines.size()];
    timelines.push_back(runtime::EncodeTimeline(recorder, DeviceId(rank)));
    events += recorder.slices().size();
  }
  if (timelines.size() < num_ranks) {
    prediction.notes.push_back(
        absl::StrCat("The trace has the first ", timelines.size(), " ranks."));
  }
}

}  // namespace

absl::StatusOr<Prediction> Predict(const runtime::Plan& plan, const Machine& machine,
                                   const PredictionOptions& options) {
  const int num_ranks = plan.grid.size();
  XL_RETURN_IF_ERROR(WithContext(CheckMachine(machine), machine.name()));
  XL_ASSIGN_OR_RETURN(const Topology topology,
                      Topology::Create(machine, options.topology, num_ranks));
  XL_ASSIGN_OR_RETURN(
      const CollectivePricer pricer,
      CollectivePricer::Create(machine, topology, options.algorithm, options.collapse));
  XL_ASSIGN_OR_RETURN(const int home, FindHome(machine, options.arguments_in));
  XL_ASSIGN_OR_RETURN(const RunSettings settings, SettingsOf(machine, options, home, num_ranks));
  XL_RETURN_IF_ERROR(CheckLoopNames(plan, options));
  if (!options.collapse) XL_RETURN_IF_ERROR(CheckDistinctRanks(num_ranks));
  StepCosts costs;
  XL_RETURN_IF_ERROR(costs.Price(plan, machine, pricer, home));
  XL_ASSIGN_OR_RETURN(const RunResult run, RunPlan(plan, costs, settings));

  Prediction prediction{.topology = topology,
                        .time = run.time,
                        .notes = Assumptions(run),
                        .simulated_ranks = run.simulated_ranks};
  for (int routine = 0; routine < plan.routines.size(); ++routine) {
    for (int step = 0; step < plan.routines[routine].steps.size(); ++step) {
      AddRows(plan.routines[routine].steps[step], costs.At(routine, step), run.steps[routine][step],
              machine, home, prediction);
    }
  }
  NumberNamesakes(prediction.instructions);
  std::ranges::sort(prediction.instructions, {}, [](const InstructionCost& row) {
    return std::pair(-row.time.total(), absl::string_view(row.name));
  });
  std::ranges::sort(prediction.notes);
  prediction.notes.erase(std::ranges::unique(prediction.notes).begin(), prediction.notes.end());
  NoteWhatDoesNotFit(plan.memory, machine, home, prediction.notes);
  prediction.bottleneck = DescribeBottleneck(prediction);
  if (options.keep_timelines) AddTimelines(run, num_ranks, prediction);
  return prediction;
}

}  // namespace xla_like::simulator
