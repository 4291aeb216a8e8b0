#include "xla_like/cli/fft/fft_command.h"

#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "xla_like/cli/backend_device.h"
#include "xla_like/cli/fft/rank.h"
#include "xla_like/cli/fft/request.h"
#include "xla_like/cli/fft/summary.h"
#include "xla_like/cli/simulate/fft_prediction.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/io/pending_files.h"

namespace xla_like {
namespace fft_command {
namespace {

constexpr char kDetails[] =
    R"(The output is that of NumPy's fftn, ifftn, rfftn or irfftn. Each rank reads and
writes only its own part. The tasks of a job need a folder that they share.

Examples:
  xla_like fft image.npy spectrum.npy --ranks 4 --png spectrum.png
  xla_like fft field.npy half.npy --type rfft --axes 1,2,3 --transposed
  xla_like fft half.npy field.npy --type irfft --axes 1,2,3 --transposed --lengths 64,64,75
  xla_like fft --shape 4096x4096 --ranks 2 --num_repeats 10 --json
  xla_like fft --shape 256x256x256 --mesh 2x4 --emit_hlo
  xla_like fft --shape 16384x16384 --machine tpu-v5e --topology 4x4)";

constexpr int kRepeatsOfRandomInput = 5;
constexpr int kElementsWorthARank = 1 << 15;
constexpr int kRanksToPredict = 8;

// The file that a link leads to is replaced as any other is. Through the link, the whole output
// would have to wait in memory.
std::string PastLink(const std::string& path) {
  struct stat info = {};
  char target[PATH_MAX];
  const bool is_link = lstat(path.c_str(), &info) == 0 && S_ISLNK(info.st_mode);
  return is_link && realpath(path.c_str(), target) != nullptr ? target : path;
}

class FftCommand : public Command {
 public:
  Help help() const override {
    return {"fft", "Fourier-transform an array that is spread over ranks", kDetails};
  }

  void DeclareFlags(Flags& flags) override {
    flags.AddOptionalText("IN.npy", input_path_, "The array to transform");
    flags.AddOptionalText("OUT.npy", output_path_, "It appears complete or not at all");
    flags.AddInteger("--ranks", ranks_, 1,
                     "Default: by size, up to the cores; in a job, its tasks; with --machine, "
                     "those of --topology, or 8");
    request_.DeclareFlags(flags);
    flags.AddInteger("--num_repeats", work_.num_repeats = 0, 1,
                     "Report the median of N; default: 1, or 5 with --shape");
    flags.AddText("--png", "FILE", picture_path_, "Draw the spectrum's log-magnitude");
    flags.AddSwitch("--emit_hlo", emits_hlo_, "Print the program instead of running it");
    target_.Declare(flags);
    flags.AddLaunchOptions(launch_);
  }

  absl::Status CheckUsage() override {
    XL_RETURN_IF_ERROR(request_.Parse());
    if (request_.shape().empty() == input_path_.empty()) {
      return InvalidArgument("expected either IN.npy and OUT.npy, or --shape");
    }
    if (!input_path_.empty() && output_path_.empty() && !emits_hlo_ && !predicts()) {
      return InvalidArgument("OUT.npy is required");
    }
    if (!predicts() && !(target_.options.topology.empty() && target_.html_path.empty())) {
      return InvalidArgument("--topology and --html need --machine");
    }
    if (predicts() && emits_hlo_)
      return InvalidArgument("expected --machine or --emit_hlo, not both");
    XL_RETURN_IF_ERROR(CheckNoFlagIsIdle());
    return CheckSparesInputs({picture_path_, target_.html_path}, {input_path_, target_.machine});
  }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter& progress) override {
    XL_ASSIGN_OR_RETURN(const FftProblem problem, OpenInput());
    if (ranks_ == 0) ranks_ = DefaultRanks(problem);
    XL_ASSIGN_OR_RETURN(const FftPlan plan, PlanFft(problem, ranks_, request_.overrides()));
    XL_ASSIGN_OR_RETURN(const std::unique_ptr<HloModule> module, BuildFftModule(plan));
    if (emits_hlo_) {
      const std::string text = PrintModule(*module);
      return CommandResult{text, Json::Object({{"hlo", text}})};
    }
    summary_.AddPlan(plan, TrafficOf(*module));
    if (predicts()) return Predict(plan);
    if (launch_.joins_job()) {
      launch_.fingerprint =
          absl::StrFormat("fft %016x of %s, --num_repeats %d%s%s", Fingerprint(*module->entry()),
                          plan.input.whole.ToString(), work_.num_repeats, input_ ? "" : ", --shape",
                          picture_path_.empty() ? "" : ", --png");
    }
    XL_RETURN_IF_ERROR(Transform(problem, /*shows_progress=*/!progress.silent()));
    return summary_.Result();
  }

 private:
  bool predicts() const { return !target_.machine.empty(); }

  absl::Status CheckNoFlagIsIdle() const {
    const std::pair<const char*, bool> for_runs[] = {
        {"--png", !picture_path_.empty()},
        {"--num_repeats", work_.num_repeats > 0},
        {"--backend", launch_.backend != LaunchOptions().backend}};
    for (const auto& [flag, given] : for_runs) {
      if (!given || !(predicts() || emits_hlo_)) continue;
      return InvalidArgument(flag, " needs a run, which --machine and --emit_hlo leave out");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<CommandResult> Predict(const FftPlan& plan) {
    target_.options.algorithm = launch_.algorithm;
    XL_ASSIGN_OR_RETURN(const simulate::Findings findings,
                        simulate::PredictFft(plan, request_.overrides(), target_));
    XL_ASSIGN_OR_RETURN(const CommandResult published, target_.Publish(findings));
    summary_.AddPrediction(published.text, findings.json);
    return summary_.Result();
  }

  absl::StatusOr<FftProblem> OpenInput() {
    if (work_.num_repeats == 0) work_.num_repeats = input_path_.empty() ? kRepeatsOfRandomInput : 1;
    if (input_path_.empty()) return request_.ProblemOfShape();
    XL_ASSIGN_OR_RETURN(input_, ShardedArrayReader::Open(input_path_));
    work_.input = &*input_;
    return request_.ProblemOfFile(input_path_, input_->shape());
  }

  int DefaultRanks(const FftProblem& problem) const {
    if (const Dims& mesh = request_.overrides().mesh; mesh.size() == 2) {
      const auto side = [](int64_t size) { return std::clamp<int64_t>(size, 1, kMaxLocalRanks); };
      return static_cast<int>(side(mesh[0]) * side(mesh[1]));
    }
    if (predicts()) {
      return simulator::Topology::SizeOf(target_.options.topology).value_or(kRanksToPredict);
    }
    if (launch_.joins_job()) return launch_.num_nodes;
    if (launch_.uses_gpus()) return 1;
    const double elements =
        std::accumulate(problem.dims.begin(), problem.dims.end(), 1.0, std::multiplies());
    return static_cast<int>(
        std::clamp<double>(elements / kElementsWorthARank, 1, AllowedCpus().size()));
  }

  absl::Status Transform(const FftProblem& problem, bool shows_progress) {
    const absl::Time start = absl::Now();
    XL_ASSIGN_OR_RETURN(const DistributedFft fft,
                        DistributedFft::Plan(problem, ranks_, request_.overrides(),
                                             {.device = DeviceFor(launch_)}));
    const double planning = absl::ToDoubleMicroseconds(absl::Now() - start);
    const RankRange local = launch_.LocalRanks(ranks_);
    const MemoryUse& memory = fft.executable().memory_use();
    XL_RETURN_IF_ERROR(CheckHostMemory(memory.arguments + memory.temporaries, local.count));
    XL_RETURN_IF_ERROR(CreateFiles(fft.plan()));
    work_.fft = &fft;
    work_.progress_rank = shows_progress ? local.first : -1;
    XL_ASSIGN_OR_RETURN(const std::vector<std::string> packed,
                        Launch(launch_, ranks_, [&](const LaunchedRank& context) {
                          return RunRank(work_, context);
                        }));
    XL_RETURN_IF_ERROR(files_.Publish());
    summary_.AddRun(work_, Measurements::Unpack(packed.front()), planning, launch_.BackendName());
    summary_.AddFiles(written_);
    return absl::OkStatus();
  }

  absl::Status CreateFiles(const FftPlan& plan) {
    if (!output_path_.empty()) written_.push_back(output_path_);
    if (launch_.num_nodes > 1) {
      work_.job_output = PastLink(output_path_);
    } else if (!output_path_.empty()) {
      XL_ASSIGN_OR_RETURN(work_.output, files_.Add(PastLink(output_path_)));
      XL_RETURN_IF_ERROR(BeginShardedArray(*work_.output, plan.output.whole));
    }
    work_.times_steps = !launch_.uses_gpus();
    work_.draws_spectrum = !picture_path_.empty();
    if (work_.draws_spectrum && launch_.task_id == 0) {
      XL_ASSIGN_OR_RETURN(work_.picture, files_.Add(picture_path_));
      written_.push_back(picture_path_);
    }
    return absl::OkStatus();
  }

  Request request_;
  LaunchOptions launch_;
  simulate::MachineFlags target_;
  std::string input_path_, output_path_, picture_path_;
  int ranks_ = 0;
  bool emits_hlo_ = false;

  std::optional<ShardedArrayReader> input_;
  PendingFiles files_;
  std::vector<std::string> written_;
  Work work_;
  Summary summary_;
};

}  // namespace
}  // namespace fft_command

std::unique_ptr<Command> MakeFftCommand() { return std::make_unique<fft_command::FftCommand>(); }

}  // namespace xla_like
