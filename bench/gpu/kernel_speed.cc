// Times modules on one GPU: layout kernels and others beside a copy of as many bytes, and the
// programs of `xla_like fft` on one rank beside bare cuFFT. Each time is the median of calls that
// start the work and wait for it, taking turns with the peer. An argument picks rows by name.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/backends/gpu/cuda/gpu.h"
#include "xla_like/backends/gpu/cuda/libraries.h"
#include "xla_like/backends/gpu/kernels/cuda_device.h"
#include "xla_like/cli/median.h"
#include "xla_like/core/alignment.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/loaded_executable.h"
#include "xla_like/programs/fft/program.h"

namespace xla_like::gpu {
namespace {

using absl::StrCat;
using Work = std::function<absl::Status()>;

constexpr int64_t kBufferBytes = int64_t{1} << 30;
constexpr int kRounds = 25;

constexpr char kComputations[] = R"(HloModule speed
add { x = f32[] parameter(0) y = f32[] parameter(1) ROOT z = f32[] add(x, y) }
less { x = s32[] parameter(0) y = s32[] parameter(1) ROOT z = pred[] compare(x, y), direction=LT }
)";

struct Row {
  std::string name, operand, instructions;
};

Row Transpose(ElementType type, const Dims& dims, const Dims& order) {
  const std::string from = Shape(type, dims).ToString();
  return {StrCat("transpose ", from, " ", DimsToString(order)), from,
          StrCat("r = ", Shape(type, SelectDims(dims, order)).ToString(),
                 " transpose(a), dimensions=", DimsToString(order))};
}

std::vector<Row> LayoutRows() {
  using enum ElementType;
  const std::string square = "f32[8192,8192]";
  return {
      Transpose(kF32, {8192, 8192}, {1, 0}),
      Transpose(kF32, {8191, 8193}, {1, 0}),
      Transpose(kBF16, {8192, 16384}, {1, 0}),
      Transpose(kU8, {16384, 16384}, {1, 0}),
      Transpose(kC64, {256, 512, 256}, {1, 2, 0}),
      Transpose(kC128, {256, 256, 256}, {2, 1, 0}),
      Transpose(kF32, {64, 112, 112, 96}, {0, 3, 1, 2}),
      Transpose(kF32, {64, 600, 600, 3}, {0, 3, 1, 2}),
      Transpose(kBF16, {64, 2048, 16, 64}, {0, 2, 1, 3}),
      Transpose(kF32, {4096, 4096, 4}, {1, 0, 2}),
      {"reverse", square, "r = f32[8192,8192] reverse(a), dimensions={0,1}"},
      {"slice", square, "r = f32[8190,8190] slice(a), slice={[1:8191],[1:8191]}"},
      {"pad", square, "z = f32[] constant(0) r = f32[8194,8194] pad(a, z), padding=1_1x1_1"},
      {"roll", square, R"(x = f32[8192,100] slice(a), slice={[0:8192],[0:100]}
          y = f32[8192,8092] slice(a), slice={[0:8192],[100:8192]}
          r = f32[8192,8192] concatenate(y, x), dimensions={1})"},
      {"broadcast", "f32[8192]", "r = f32[8192,8192] broadcast(a), dimensions={0}"},
  };
}

std::vector<Row> OtherRows() {
  const std::string square = "f32[8192,8192]", zero = "z = f32[] constant(0) ";
  const auto sum = [&](absl::string_view name, absl::string_view from, absl::string_view to,
                       absl::string_view dims) {
    return Row{StrCat("sum of ", name), std::string(from),
               StrCat(zero, "r = ", to, " reduce(a, z), to_apply=add, dimensions=", dims)};
  };
  const std::string rows = R"(i = s32[8192] iota(), iota_dimension=0  c = s32[] constant(2731)
      k = s32[8192] broadcast(c)  p = s32[8192] multiply(i, k)  e = s32[] constant(8191)
      m = s32[8192] broadcast(e)  at = s32[8192] and(p, m) )";
  return {
      {"tanh in bf16", "bf16[8192,16384]", "r = bf16[8192,16384] tanh(a)"},
      sum("all", square, "f32[]", "{0,1}"),
      sum("rows", square, "f32[8192]", "{1}"),
      sum("short rows", "f32[4194304,16]", "f32[4194304]", "{1}"),
      sum("columns", square, "f32[8192]", "{0}"),
      sum("few columns", "f32[4194304,16]", "f32[16]", "{0}"),
      {"normalise rows", square, zero + R"(s = f32[8192] reduce(a, z), dimensions={1}, to_apply=add
          b = f32[8192,8192] broadcast(s), dimensions={0}  r = f32[8192,8192] divide(a, b))"},
      {"cumulative sum of rows", square,
       zero + "r = f32[8192,8192] reduce-window(a, z), window={size=1x8192 pad=0_0x8191_0}, "
              "to_apply=add"},
      {"cumulative sum of columns", square,
       zero + "r = f32[8192,8192] reduce-window(a, z), window={size=8192x1 pad=8191_0x0_0}, "
              "to_apply=add"},
      {"gather rows", square, rows + R"(r = f32[8192,8192] gather(a, at), offset_dims={1},
          collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,8192})"},
      {"scatter rows", square,
       rows + R"(r = f32[8192,8192] scatter(a, at, a), update_window_dims={1},
          inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add)"},
      {"sort", "s32[16777216]", "r = s32[16777216] sort(a), dimensions={0}, to_apply=less"},
      {"sort rows", "s32[16384,1024]",
       "r = s32[16384,1024] sort(a), dimensions={1}, to_apply=less"},
  };
}

std::vector<FftProblem> FftRows() {
  using enum FftType;
  return {{kFft, {1024, 1024}},
          {kFft, {4096, 4096}},
          {kFft, {8192, 8192}},
          {kFft, {1 << 24}},
          {kFft, {3000, 5000}},
          {kFft, {256, 256, 256}, true},
          {kFft, {16384, 2048}, false, {1}},
          {kRfft, {8192, 8192}},
          {kIfft, {4096, 4096}, false, {}, {}, false, FftNorm::kForward},
          {kIfft, {4096, 4096}},
          {kIrfft, {8192, 4097}}};
}

absl::StatusOr<std::pair<double, double>> MedianMicroseconds(const Work& ours, const Work& theirs) {
  std::vector<double> times[2];
  for (int turn = 0; turn < 2 * kRounds; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    XL_RETURN_IF_ERROR(turn % 2 == 0 ? ours() : theirs());
    times[turn % 2].push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count());
  }
  return std::pair(Median(times[0]), Median(times[1]));
}

class Bench {
 public:
  explicit Bench(std::string filter) : filter_(std::move(filter)) {}

  absl::Status Run() {
    XL_ASSIGN_OR_RETURN(nccl_, CreateCollectives("nccl"));
    XL_ASSIGN_OR_RETURN(gpu_, Gpu::Open(0));
    const Gpu::Scope scope(*gpu_);
    XL_ASSIGN_OR_RETURN(stream_, gpu_->CreateStream());
    XL_ASSIGN_OR_RETURN(in_, gpu_->Allocate(kBufferBytes));
    XL_ASSIGN_OR_RETURN(out_, gpu_->Allocate(kBufferBytes));
    XL_RETURN_IF_ERROR(FillInput());
    for (const std::vector<Row>& rows : {LayoutRows(), OtherRows()}) {
      std::puts("\n| Kernel | µs | A copy, µs | Share of its speed |\n|---|--:|--:|--:|");
      for (const Row& row : rows) XL_RETURN_IF_ERROR(BesideCopy(row));
    }
    std::puts("\n| Transform | µs | cuFFT, µs | Share of its speed |\n|---|--:|--:|--:|");
    for (const FftProblem& problem : FftRows()) XL_RETURN_IF_ERROR(BesideCufft(problem));
    return absl::OkStatus();
  }

 private:
  absl::Status Finish(int result) const {
    XL_RETURN_IF_ERROR(gpu_->Check(result, "starting the peer's work"));
    return gpu_->Check(gpu_->driver().cuStreamSynchronize(stream_.get()), "waiting");
  }

  // Random, and finite as any type of float.
  absl::Status FillInput() {
    std::vector<uint32_t> words(16 << 20);
    std::ranges::generate(words, [random = std::mt19937()]() mutable {
      return (random() & 0x80ffbfff) | 0x3f000000;
    });
    const int64_t bytes = std::ssize(words) * 4;
    for (int64_t at = 0; at < kBufferBytes; at += bytes) {
      XL_RETURN_IF_ERROR(Finish(
          gpu_->driver().cuMemcpyAsync(in_.data() + at, words.data(), bytes, stream_.get())));
    }
    return absl::OkStatus();
  }

  // `theirs` gets the bytes of the operand and the result together.
  absl::Status Compare(const std::string& name, std::unique_ptr<HloModule> module,
                       const std::function<int(int64_t bytes)>& theirs) {
    XL_ASSIGN_OR_RETURN(const Executable executable,
                        Executable::Compile(std::move(module), {.device = CreateCudaDevice()}));
    XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, LoadedExecutable::Load(executable, *nccl_));
    const BufferView in = in_.view(0, executable.parameter_shapes()[0].byte_size());
    const BufferView out = out_.view(0, executable.result_shapes()[0].byte_size());
    XL_ASSIGN_OR_RETURN(const auto times,
                        MedianMicroseconds(
                            [&] {
                              return loaded.devices()[0].Execute({&in, 1}, {&out, 1});
                            },
                            [&] { return Finish(theirs(in.bytes() + out.bytes())); }));
    absl::PrintF("| %s | %.0f | %.0f | %.0f%% |\n", name, times.first, times.second,
                 100 * times.second / times.first);
    std::fflush(stdout);
    return absl::OkStatus();
  }

  absl::Status BesideCopy(const Row& row) {
    if (!absl::StrContains(row.name, filter_)) return absl::OkStatus();
    XL_ASSIGN_OR_RETURN(auto module,
                        ParseModule(StrCat(kComputations, "ENTRY main { a = ", row.operand,
                                           " parameter(0)\n", row.instructions, "\n}")));
    return Compare(row.name, std::move(module), [&](int64_t bytes) {
      return gpu_->driver().cuMemcpyAsync(out_.data(), in_.data(),
                                          RoundUp(bytes / 2, kCacheLineBytes), stream_.get());
    });
  }

  // cuFFT does not scale, and destroys the input of an irfft, which therefore comes last.
  absl::Status BesideCufft(const FftProblem& problem) {
    const std::string name =
        StrCat(NameOf(problem.type), " ", absl::StrJoin(problem.dims, "x"),
               problem.double_precision ? " in f64" : "", problem.axes.empty() ? "" : " along rows",
               problem.norm == FftNorm::kForward ? " unscaled" : "");
    if (!absl::StrContains(name, filter_)) return absl::OkStatus();
    XL_ASSIGN_OR_RETURN(const FftPlan ours, PlanFft(problem, 1, {FftDecomposition::kBatch}));
    XL_ASSIGN_OR_RETURN(auto module, BuildFftModule(ours));
    XL_ASSIGN_OR_RETURN(const Cufft* cufft, Load<Cufft>());
    const int64_t batches = problem.axes.empty() ? 1 : problem.dims[0];
    std::vector<long long> lengths(problem.dims.begin() + std::ssize(problem.axes),
                                   problem.dims.end());
    if (problem.type == FftType::kIrfft) lengths.back() = 2 * (lengths.back() - 1);
    const int kind = problem.type == FftType::kRfft    ? Cufft::kR2C
                     : problem.type == FftType::kIrfft ? Cufft::kC2R
                                                       : Cufft::kC2C;
    int plan = 0;
    size_t work_bytes = 0;
    if (cufft->cufftCreate(&plan) != 0 ||
        cufft->cufftMakePlanMany64(
            plan, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1, 0, nullptr, 1, 0,
            kind + (problem.double_precision ? Cufft::kDouble : 0), batches, &work_bytes) != 0 ||
        cufft->cufftSetStream(plan, stream_.get()) != 0) {
      return absl::InternalError("cuFFT has no plan for " + name);
    }
    absl::Status status = Compare(name, std::move(module), [&](int64_t) {
      return cufft->cufftXtExec(plan, in_.data(), out_.data(),
                                IsInverse(problem.type) ? Cufft::kInverse : Cufft::kForward);
    });
    cufft->cufftDestroy(plan);
    return status;
  }

  const std::string filter_;
  std::unique_ptr<Collectives> nccl_;
  std::shared_ptr<Gpu> gpu_;
  Handle stream_;
  Buffer in_, out_;
};

}  // namespace
}  // namespace xla_like::gpu

int main(int argc, char** argv) {
  const absl::Status status = xla_like::gpu::Bench(argc > 1 ? argv[1] : "").Run();
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
