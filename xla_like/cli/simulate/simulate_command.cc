#include "xla_like/cli/simulate/simulate_command.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "xla_like/cli/module_source.h"
#include "xla_like/cli/simulate/bsp_sweep.h"
#include "xla_like/cli/simulate/calibrate.h"
#include "xla_like/cli/simulate/machine_flags.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/io/file.h"
#include "xla_like/simulation.h"

namespace xla_like {
namespace simulate {
namespace {

constexpr char kDetails[] =
    R"(Nothing is run and no array is allocated. Without MODULE, --machine prints that
machine's file, as a start for your own. Flags marked BSP take lists, and every
combination is tried; numbers of ranks are rounded up to powers of two.

Examples:
  xla_like simulate step.hlo --machine tpu-v5e --topology 4x4
  xla_like simulate step.hlo --machine h100 --compare --html step.html --trace step.json
  xla_like simulate --machine tpu-v5p > mine.textproto
  xla_like simulate --calibrate here.textproto --backend tcp
  xla_like simulate --bsp --ranks 1024,1e6 --outer_sync_us 1,10,100)";

constexpr char kCalibratedBackend[] = "shm";

class SimulateCommand : public Command {
 public:
  Help help() const override {
    return {"simulate", "Predict a module's time on TPUs, GPUs or any other machine", kDetails};
  }

  void DeclareFlags(Flags& flags) override {
    module_.DeclareFlags(flags, /*required=*/false);
    target_.Declare(flags);
    flags.AddText("--algorithm", "NAME", target_.options.algorithm,
                  "Force an algorithm, or in-switch, for the collectives that it can run");
    flags.AddText("--arguments_in", "MEMORY", target_.options.arguments_in,
                  "Where the arguments lie, such as VMEM or host; default: the main memory");
    flags.AddText("--iterations", "[LOOP=]N,", iterations_,
                  "How often loops run if their data decide that; default: 1");
    flags.AddSwitch("--compare", compares_, "Also predict on the other topologies that fit");
    flags.AddText("--trace", "FILE", target_.trace_path, "Write a timeline that Perfetto opens");
    flags.AddSwitch("--no_prefetch", no_prefetch_, "Load no weights ahead of their kernels");
    flags.AddSwitch("--no_collapse", no_collapse_,
                    "Simulate every rank, even those that are alike");
    flags.AddText("--calibrate", "FILE", calibrated_path_,
                  "Measure this host, and describe it there");
    std::vector<std::string> backends = RegisteredCollectives();
    std::erase(backends, "nccl");
    flags.AddChoice("--backend", launch_.backend = kCalibratedBackend, backends,
                    "What --calibrate measures");
    flags.AddText("--ranks", "N", ranks_, "For --calibrate (default: 2) and --bsp (default: 2^20)");
    flags.AddSwitch("--bsp", sweeps_, "Compare flat with nested bulk-synchronous machines");
    sweep_.DeclareFlags(flags);
  }

  absl::Status CheckUsage() override {
    if (module_.given() + calibrates() + sweeps_ > 1) {
      return InvalidArgument("expected only one of MODULE, --calibrate and --bsp");
    }
    XL_RETURN_IF_ERROR(CheckNoFlagIsIdle());
    XL_RETURN_IF_ERROR(CheckSparesInputs({target_.html_path, target_.trace_path},
                                         {module_.path(), target_.machine}));
    if ((sweeps_ || calibrates()) && !target_.machine.empty()) {
      return InvalidArgument(
          "--bsp and --calibrate make their own machines, and take no --machine");
    }
    if (sweeps_) return sweep_.Parse(ranks_);
    if (calibrates()) return ParseCalibratedRanks();
    if (!ranks_.empty()) {
      return InvalidArgument("--ranks is for --calibrate and --bsp; a module takes --num_replicas");
    }
    return target_.machine.empty() ? InvalidArgument("--machine is required") : ParseIterations();
  }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter& /*progress*/) override {
    if (calibrates()) return RunCalibration();
    if (sweeps_) {
      XL_ASSIGN_OR_RETURN(const Findings findings, sweep_.Run());
      return target_.Publish(findings);
    }
    XL_ASSIGN_OR_RETURN(const simulator::Machine machine, LoadMachine(target_.machine));
    if (module_.given()) return Predict(machine);
    const std::string text(
        simulator::BuiltInMachineText(target_.machine).value_or(PrintMachine(machine)));
    return CommandResult{text, Json::Object({{"machine", text}})};
  }

 private:
  bool calibrates() const { return !calibrated_path_.empty(); }

  // A flag that changed nothing would pass for a prediction of its effect.
  absl::Status CheckNoFlagIsIdle() const {
    const simulator::PredictionOptions& options = target_.options;
    const std::pair<const char*, bool> for_modules[] = {
        {"--trace", !target_.trace_path.empty()},
        {"--topology", !options.topology.empty()},
        {"--algorithm", !options.algorithm.empty()},
        {"--arguments_in", !options.arguments_in.empty()},
        {"--iterations", !iterations_.empty()},
        {"--compare", compares_},
        {"--no_prefetch", no_prefetch_},
        {"--no_collapse", no_collapse_}};
    for (const auto& [flag, given] : for_modules) {
      if (given && !module_.given()) return InvalidArgument(flag, " needs MODULE");
    }
    if (!target_.html_path.empty() && !module_.given() && !sweeps_) {
      return InvalidArgument("--html needs MODULE or --bsp");
    }
    if (launch_.backend != kCalibratedBackend && !calibrates()) {
      return InvalidArgument("--backend needs --calibrate");
    }
    const std::string flag = sweep_.ChangedFlag();
    if (sweeps_ || flag.empty()) return absl::OkStatus();
    return InvalidArgument(flag, " needs --bsp; for a module, the machine's file sets such things");
  }

  absl::Status ParseIterations() {
    for (absl::string_view part : absl::StrSplit(iterations_, ',', absl::SkipEmpty())) {
      const size_t number = part.find('=') + 1;
      int64_t& count =
          target_.options.iterations[std::string(part.substr(0, number == 0 ? 0 : number - 1))];
      if (absl::SimpleAtoi(part.substr(number), &count) && count >= 0) continue;
      return InvalidArgument("--iterations: expected N or LOOP=N, found '", part, "'");
    }
    return absl::OkStatus();
  }

  absl::Status ParseCalibratedRanks() {
    if (ranks_.empty() || (absl::SimpleAtoi(ranks_, &calibrated_ranks_) && calibrated_ranks_ >= 1 &&
                           calibrated_ranks_ <= kMaxLocalRanks)) {
      return absl::OkStatus();
    }
    return InvalidArgument("--ranks: expected a whole number from 1 to ", kMaxLocalRanks,
                           ", found '", ranks_, "'");
  }

  absl::StatusOr<CommandResult> RunCalibration() const {
    XL_ASSIGN_OR_RETURN(const simulator::Machine machine, Calibrate(launch_, calibrated_ranks_));
    const std::string text = PrintMachine(machine);
    XL_RETURN_IF_ERROR(WriteWholeFiles({{calibrated_path_, text}}));
    return CommandResult{absl::StrCat("Wrote ", calibrated_path_, "\n"),
                         Json::Object({{"machine", text}})};
  }

  absl::StatusOr<CommandResult> Predict(const simulator::Machine& machine) {
    XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, module_.Parse());
    XL_ASSIGN_OR_RETURN(const Executable executable,
                        Executable::Compile(std::move(module), ForSimulation(module_.options())));
    target_.options.prefetch = !no_prefetch_;
    target_.options.collapse = !no_collapse_;
    XL_ASSIGN_OR_RETURN(Findings findings,
                        target_.Predict(executable.module().name(), executable.plan(), machine));
    if (compares_) AddTopologies(executable, machine, findings);
    return target_.Publish(findings);
  }

  void AddTopologies(const Executable& executable, const simulator::Machine& machine,
                     Findings& findings) const {
    std::vector<simulator::Prediction> predictions;
    simulator::PredictionOptions options = target_.options;
    for (const std::string& topology :
         simulator::Topology::Choices(machine, executable.num_devices())) {
      options.topology = topology;
      absl::StatusOr<simulator::Prediction> each =
          simulator::Predict(executable.plan(), machine, options);
      if (each.ok()) predictions.push_back(*std::move(each));
    }
    AddTopologyTable(std::move(predictions), findings);
  }

  ModuleSource module_;
  MachineFlags target_;
  BspSweep sweep_;
  LaunchOptions launch_;
  std::string ranks_, iterations_, calibrated_path_;
  int calibrated_ranks_ = 2;
  bool compares_ = false, no_prefetch_ = false, no_collapse_ = false;
  bool sweeps_ = false;
};

}  // namespace
}  // namespace simulate

std::unique_ptr<Command> MakeSimulateCommand() {
  return std::make_unique<simulate::SimulateCommand>();
}

}  // namespace xla_like
