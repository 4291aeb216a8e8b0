#include "xla_like/cli/fft/rank.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <random>
#include <vector>

#include "xla_like/cli/fft/job_output.h"
#include "xla_like/cli/fft/progress_bar.h"
#include "xla_like/cli/fft/spectrum_image.h"
#include "xla_like/cli/median.h"
#include "xla_like/core/host_access.h"
#include "xla_like/core/status.h"

namespace xla_like::fft_command {
namespace {

// Where each stage begins on the progress bar.
constexpr double kTransformingFrom = 0.35, kWritingFrom = 0.65;

// They share its memory.
std::atomic<int> ranks_in_process = 0;

class Stopwatch {
 public:
  double microseconds() const {
    return std::chrono::duration<double, std::micro>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start_ = Clock::now();
};

// Draws a prime number of values, and repeats them.
template <typename Real>
void FillRandomly(std::span<Real> values, int seed) {
  const size_t drawn = std::min<size_t>(values.size(), 16381);
  std::minstd_rand engine(seed + 1);
  std::generate_n(values.begin(), drawn,
                  [&] { return std::uniform_real_distribution<Real>(-1, 1)(engine); });
  for (size_t done = drawn; done < values.size(); done += drawn) {
    std::copy_n(values.begin(), std::min(drawn, values.size() - done), values.begin() + done);
  }
}

// The process's proportional set size, in which a shared page is divided among those that map it.
// 0 where the system does not tell.
double ProportionalSetBytes() {
  const absl::StatusOr<File> file = File::OpenToRead("/proc/self/smaps_rollup");
  const std::string text = file.ok() ? file->ReadToEnd(1 << 16).value_or("") : "";
  const size_t field = text.find("\nPss:");
  return field == std::string::npos ? 0 : 1024 * std::strtod(&text[field + 5], nullptr);
}

class RankRun {
 public:
  RankRun(const Work& work, const LaunchedRank& context, Communicator& all, LoadedFft& fft,
          ProgressBar& bar)
      : work_(work),
        rank_(context.rank),
        collectives_(*context.collectives),
        all_(all),
        fft_(fft),
        bar_(bar) {}

  absl::StatusOr<Measurements> Run() {
    XL_ASSIGN_OR_RETURN(transformed_, fft_.AllocateShard());
    XL_ASSIGN_OR_RETURN(shard_, OnHost(collectives_, transformed_));
    if (!work_.job_output.empty()) {
      XL_RETURN_IF_ERROR(job_output_.emplace(all_, work_.job_output).Create(plan().output.whole));
    }
    XL_RETURN_IF_ERROR(ReadInput());
    if (plan().geometry.inverse()) XL_RETURN_IF_ERROR(DrawSpectrum());
    XL_RETURN_IF_ERROR(Transform());
    if (!plan().geometry.inverse()) XL_RETURN_IF_ERROR(DrawSpectrum());
    XL_RETURN_IF_ERROR(WriteOutput());
    XL_RETURN_IF_ERROR(JoinMeasurements());
    if (job_output_) XL_RETURN_IF_ERROR(job_output_->Publish());
    return measured_;
  }

 private:
  const FftPlan& plan() const { return fft_.plan(); }
  LoadedDevice& device() { return fft_.loaded().devices().front(); }

  absl::Status Fill(const ShardProgress& progress) {
    if (work_.input != nullptr) {
      return work_.input->Read(plan().input, rank_, shard_.data(), progress);
    }
    plan().geometry.problem.double_precision ? FillRandomly(shard_.As<double>(), rank_)
                                             : FillRandomly(shard_.As<float>(), rank_);
    return absl::OkStatus();
  }

  absl::Status ReadInput() {
    const Stopwatch reading;
    XL_RETURN_IF_ERROR(Fill([&](double done) { bar_.Set("reading", done * kTransformingFrom); }));
    measured_.read = reading.microseconds();
    return absl::OkStatus();
  }

  absl::Status Transform() {
    for (int repeat = 0; repeat < work_.num_repeats; ++repeat) {
      const double done = static_cast<double>(repeat) / work_.num_repeats;
      bar_.Set("transforming",
               work_.input != nullptr ? std::lerp(kTransformingFrom, kWritingFrom, done) : done);
      if (repeat > 0) XL_RETURN_IF_ERROR(Fill([](double) {}));
      XL_RETURN_IF_ERROR(collectives_.Copy(shard_.view(), transformed_.view()));
      XL_RETURN_IF_ERROR(device().Barrier());
      const Stopwatch execution;
      XL_RETURN_IF_ERROR(fft_.Execute(rank_, transformed_.view(), transformed_.view()));
      times_.push_back(execution.microseconds());
    }
    XL_RETURN_IF_ERROR(collectives_.Copy(transformed_.view(), shard_.view()));
    // Reading the figure holds up the process, so it waits until no rank is being timed.
    XL_RETURN_IF_ERROR(device().Barrier());
    measured_.peak_bytes = ProportionalSetBytes() / ranks_in_process;
    return absl::OkStatus();
  }

  absl::Status DrawSpectrum() {
    if (!work_.draws_spectrum) return absl::OkStatus();
    bar_.Set("drawing", plan().geometry.inverse() ? kTransformingFrom : kWritingFrom);
    SpectrumImage image(plan());
    image.Add(rank_, shard_.data());
    XL_RETURN_IF_ERROR(Join(image.powers(), ReductionKind::kMax));
    if (rank_ != 0) return absl::OkStatus();
    XL_ASSIGN_OR_RETURN(const std::string png, image.EncodePng());
    return work_.picture->Write(png);
  }

  absl::Status WriteOutput() {
    const File* file = job_output_ ? &job_output_->file() : work_.output;
    if (file == nullptr) return absl::OkStatus();
    const Stopwatch writing;
    XL_RETURN_IF_ERROR(WriteShard(*file, plan().output, rank_, shard_.data(), [&](double done) {
      bar_.Set("writing", std::lerp(kWritingFrom, 1, done));
    }));
    measured_.write = writing.microseconds();
    return absl::OkStatus();
  }

  absl::Status Join(std::span<double> values, ReductionKind kind) {
    const BufferView view = BufferView::Of(values);
    return all_.AllReduce(view, view, ElementType::kF64, kind).Await();
  }

  absl::Status JoinMeasurements() {
    double largest[] = {measured_.read, measured_.write, measured_.peak_bytes};
    double means[2] = {};
    for (const InstructionTime& time : device().InstructionTimes()) {
      const bool is_exchange = time.opcode == HloOpcodeName(HloOpcode::kAllToAll);
      means[is_exchange ? 1 : 0] += time.nanoseconds / 1e3 / work_.num_repeats / plan().ranks;
    }
    XL_RETURN_IF_ERROR(Join(largest, ReductionKind::kMax));
    XL_RETURN_IF_ERROR(Join(means, ReductionKind::kSum));
    XL_RETURN_IF_ERROR(Join(times_, ReductionKind::kMax));
    std::ranges::sort(times_);
    measured_ = {.median = Median(times_),
                 .min = times_.front(),
                 .max = times_.back(),
                 .compute = means[0],
                 .exchange = means[1],
                 .read = largest[0],
                 .write = largest[1],
                 .peak_bytes = largest[2]};
    return absl::OkStatus();
  }

  const Work& work_;
  const int rank_;
  Collectives& collectives_;
  Communicator& all_;
  LoadedFft& fft_;
  ProgressBar& bar_;
  Buffer transformed_, shard_;  // The same memory, unless the first is a GPU's.
  std::optional<JobOutput> job_output_;
  std::vector<double> times_;
  Measurements measured_;
};

}  // namespace

Measurements Measurements::Unpack(absl::string_view bytes) {
  Measurements measured;
  bytes.copy(reinterpret_cast<char*>(&measured), sizeof(measured));
  return measured;
}

absl::StatusOr<std::string> RunRank(const Work& work, const LaunchedRank& context) {
  ++ranks_in_process;
  ProgressBar bar(context.rank == work.progress_rank);
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Communicator> all, context.ConnectAll());
  XL_ASSIGN_OR_RETURN(LoadedFft fft, LoadedFft::Load(*work.fft, *context.collectives,
                                                     {.devices = {DeviceId(context.rank)},
                                                      .threads_per_device = context.num_threads,
                                                      .time_instructions = work.times_steps}));
  const absl::StatusOr<Measurements> measured = RankRun(work, context, *all, fft, bar).Run();
  if (!measured.ok()) {
    all->Abort(measured.status());
    fft.loaded().devices().front().Abort(measured.status());
    return measured.status();
  }
  return std::string(reinterpret_cast<const char*>(&*measured), sizeof(*measured));
}

}  // namespace xla_like::fft_command
