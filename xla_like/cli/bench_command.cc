#include "xla_like/cli/bench_command.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/cli/bench_rank.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

using bench::Op;

constexpr ReductionKind kReductions[] = {ReductionKind::kSum, ReductionKind::kProduct,
                                         ReductionKind::kMin, ReductionKind::kMax};

// What nccl-tests multiplies by, to make rates comparable across operations and rank counts.
double BusFactor(Op op, int num_ranks) {
  const double share = (num_ranks - 1.0) / num_ranks;
  if (op == Op::kAllReduce) return 2 * share;
  return op <= Op::kAllToAll || op == Op::kRaggedAllToAll ? share : 1;
}

class BenchCommand final : public Command {
 public:
  Help help() const override {
    return {
        "bench", "Time collectives",
        "Each call gets a freshly written input and counts as long as its slowest rank. The time\n"
        "is the median over calls; algbw is size over time, and busbw scales it as nccl-tests\n"
        "does. A wrong element makes the command fail.\n\n"
        "Examples:\n"
        "  xla_like bench --op all-reduce --ranks 4 --bytes 64,64K,16M\n"
        "  xla_like bench --backend gloo --dtype bf16 --buffers plain --json"};
  }

  void DeclareFlags(Flags& flags) override {
    std::vector<std::string> types, reductions;
    for (const ElementTypeInfo& info : kElementTypes) {
      const bool holds_small_integers =
          info.bits >= 8 && info.type != ElementType::kPred && info.type != ElementType::kF8E8M0FNU;
      if (holds_small_integers) types.emplace_back(info.name);
    }
    for (ReductionKind kind : kReductions) reductions.emplace_back(ReductionKindName(kind));
    flags.AddChoices("--op", ops_, {bench::kOpNames.begin(), bench::kOpNames.end()}, "Operations");
    flags.AddInteger("--ranks", ranks_, 1, "Number of ranks; default: 2, or one for each task");
    flags.AddSizes("--bytes", sizes_, "Sizes: the larger of a rank's input and output");
    flags.AddChoice("--dtype", type_, types, "Element type");
    flags.AddChoice("--reduction", reduction_, reductions, "Reduction");
    flags.AddChoice("--buffers", buffers_, {"library", "plain"},
                    "From our allocator, or from malloc");
    flags.AddInteger("--offset", plan_.offset, 0, "Start the buffers this many elements in");
    flags.AddInteger("--milliseconds", milliseconds_, 1, "Time to spend on each row");
    flags.AddSwitch("--read_output", plan_.settings.read_output,
                    "Time a read of the output with each call");
    flags.AddLaunchOptions(launch_);
  }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter&) override {
    XL_RETURN_IF_ERROR(CompletePlan());
    XL_ASSIGN_OR_RETURN(
        const std::vector<std::string> results,
        Launch(launch_, ranks_, [this](const LaunchedRank& context) -> absl::StatusOr<std::string> {
          XL_ASSIGN_OR_RETURN(const auto measurements, bench::MeasureOnRank(plan_, context));
          const BufferView bytes = BufferView::Of(measurements);
          return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.bytes());
        }));
    std::vector<bench::Measurement> measurements(plan_.cells.size());
    std::memcpy(measurements.data(), results[0].data(), results[0].size());
    return Report(measurements);
  }

 private:
  absl::Status CompletePlan() {
    if (ranks_ == 0) ranks_ = std::max(launch_.num_nodes, 2);
    plan_.type = ElementTypeFromName(type_).value_or(plan_.type);
    for (ReductionKind kind : kReductions) {
      if (ReductionKindName(kind) == reduction_) plan_.reduction = kind;
    }
    if (!IsDefinedOn(plan_.reduction, plan_.type)) {
      return InvalidArgument(reduction_, " is not defined on ", type_);
    }
    plan_.plain_buffers = buffers_ == "plain";
    plan_.settings.seconds = milliseconds_ / 1e3;
    for (const std::string& name : ops_) {
      const Op op = bench::OpNamed(name);
      for (int64_t bytes : op == Op::kBarrier ? std::vector<int64_t>{0} : sizes_) {
        plan_.cells.push_back({op, bytes});
      }
    }
    launch_.fingerprint =
        absl::StrCat("bench ", absl::StrJoin(ops_, ","), " ", absl::StrJoin(sizes_, ","), " ",
                     type_, " ", reduction_, " ", milliseconds_);
    return absl::OkStatus();
  }

  CommandResult Report(const std::vector<bench::Measurement>& measurements) const {
    std::string text =
        absl::StrFormat("%d ranks on %s, %s %s, %s buffers\n%-18s %12s %12s %12s %12s %12s %7s\n",
                        ranks_, launch_.BackendName(), type_, reduction_, buffers_, "op",
                        "size (B)", "count", "time (us)", "algbw (GB/s)", "busbw (GB/s)", "#wrong");
    std::vector<Json> rows;
    bool all_right = true;
    for (size_t i = 0; i < measurements.size(); ++i) {
      const auto& [op, asked] = plan_.cells[i];
      const auto& [median_us, calls, wrong] = measurements[i];
      const bench::Problem problem(op, asked, ByteWidth(plan_.type), 0, ranks_);
      const std::string name(bench::kOpNames[static_cast<int>(op)]);
      const int64_t bytes = std::max(problem.input_bytes, problem.output_bytes);
      const double algorithm_rate = bytes / median_us / 1e3;
      const double bus_rate = algorithm_rate * BusFactor(op, ranks_);
      absl::StrAppendFormat(&text, "%-18s %12d %12d %12.2f %12.2f %12.2f %7d\n", name, bytes,
                            problem.count, median_us, algorithm_rate, bus_rate, wrong);
      rows.push_back(Json::Object({{"op", name},
                                   {"bytes", bytes},
                                   {"median_us", median_us},
                                   {"algbw_gb_s", algorithm_rate},
                                   {"busbw_gb_s", bus_rate},
                                   {"wrong", wrong},
                                   {"calls", calls},
                                   {"ranks", ranks_},
                                   {"backend", launch_.BackendName()},
                                   {"dtype", type_},
                                   {"reduction", reduction_},
                                   {"buffers", buffers_}}));
      all_right &= wrong == 0;
    }
    return {text, Json::Array(rows), all_right};
  }

  std::vector<std::string> ops_ = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all"};
  std::vector<int64_t> sizes_ = {64, 4 << 10, 64 << 10, 1 << 20, 16 << 20, 64 << 20};
  int ranks_ = 0;
  int milliseconds_ = 100;
  std::string type_ = "f32";
  std::string reduction_ = "sum";
  std::string buffers_ = "library";
  LaunchOptions launch_;
  bench::Plan plan_;
};

}  // namespace

std::unique_ptr<Command> MakeBenchCommand() { return std::make_unique<BenchCommand>(); }

}  // namespace xla_like
