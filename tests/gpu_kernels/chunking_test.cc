// The FFT programs are cut into chunks for a GPU, and keep their results. The CPU runs both forms.

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "xla_like/backends/gpu/kernels/cuda_device.h"
#include "xla_like/backends/gpu/kernels/passes/passes.h"
#include "xla_like/core/test_support.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/loaded_executable.h"
#include "xla_like/programs/fft/program.h"
#include "xla_like/runtime/plan.h"

namespace xla_like {
namespace {

std::unique_ptr<HloModule> Build(const FftProblem& problem, int ranks,
                                 const FftOverrides& overrides = {}) {
  return BuildFftModule(PlanFft(problem, ranks, overrides).value()).value();
}

void ExpectChunksWithTheSameResults(const FftProblem& problem, int ranks,
                                    const FftOverrides& overrides = {}) {
  const std::unique_ptr<HloModule> module = Build(problem, ranks, overrides);
  const std::string whole = PrintModule(*module);
  const int exchanges = TrafficOf(*module).exchanges;
  XL_ASSERT_OK(kernels::cuda::ChunkExchanges(*module->entry(), {ranks}));
  module->UniquifyNames();
  EXPECT_GT(TrafficOf(*module).exchanges, exchanges) << whole;

  std::vector<std::vector<Literal>> arguments(ranks,
                                              {Literal(module->entry()->parameter(0)->shape())});
  std::minstd_rand random;
  for (std::vector<Literal>& own : arguments) {
    for (int64_t i = 0; i < own[0].shape().element_count(); i += 7)
      own[0].SetInteger(i, random() % 9 < 4 ? 1 : -1);
  }
  XL_ASSERT_OK_AND_ASSIGN(const auto want, RunOnThreads(whole, arguments));
  XL_ASSERT_OK_AND_ASSIGN(const auto got, RunOnThreads(PrintModule(*module), arguments));
  for (int rank = 0; rank < ranks; ++rank) {
    double error = 0, size = 0;
    for (int64_t i = 0; i < want[rank][0].shape().element_count(); i += 3) {
      error += std::abs(got[rank][0].GetDouble(i) - want[rank][0].GetDouble(i));
      size += std::abs(want[rank][0].GetDouble(i));
    }
    EXPECT_LT(error, 1e-5 * size) << whole;
  }
}

TEST(ChunkingTest, KeepsTheResults) {
  ExpectChunksWithTheSameResults({FftType::kFft, {1024, 2048}}, 2);
  ExpectChunksWithTheSameResults(
      {.type = FftType::kIfft, .dims = {96, 100, 256}, .norm = FftNorm::kOrtho}, 3);
  ExpectChunksWithTheSameResults({FftType::kRfft, {2048, 2000}}, 2);
  ExpectChunksWithTheSameResults({FftType::kIrfft, {128, 128, 129}}, 2);
  ExpectChunksWithTheSameResults({FftType::kFft, {128, 128, 256}}, 4, {.mesh = {2, 2}});
}

// "f" for each transform and "x" for each exchange, in the order in which they start.
std::string Schedule(const FftProblem& problem, int ranks) {
  const Executable executable =
      Executable::Compile(Build(problem, ranks), {.device = CreateCudaDevice()}).value();
  std::string steps;
  for (const absl::string_view line : absl::StrSplit(executable.ThunksText(), '\n')) {
    if (absl::StrContains(line, "cuFFT")) steps += "f";
    if (absl::StrContains(line, ": all-to-all")) steps += "x";
  }
  return steps;
}

TEST(ChunkingTest, NoTransformWaitsForTheExchangeJustBeforeIt) {
  const Executable executable =
      Executable::Compile(Build({FftType::kIfft, {8192, 8192}}, 4), {.device = CreateCudaDevice()})
          .value();
  const runtime::Routine& routine = executable.plan().routines.back();
  int pairs = 0;
  for (int32_t step = 0; step + 1 < routine.steps.size(); ++step) {
    if (routine.steps[step].instruction->opcode() != HloOpcode::kAllToAll ||
        routine.steps[step + 1].instruction->fusion_kind() != FusionKind::kCustom) {
      continue;
    }
    EXPECT_EQ(std::ranges::count(routine.predecessors[step + 1], step), 0)
        << executable.ThunksText();
    ++pairs;
  }
  EXPECT_EQ(pairs, 6);
}

TEST(ChunkingTest, AnExchangeStartsBeforeTheNextTransform) {
  EXPECT_EQ(Schedule({FftType::kFft, {8192, 8192}}, 4), "fxfxfxfxfxfxfxfx");
  EXPECT_EQ(Schedule({FftType::kFft, {256, 256}}, 4), "fxfx");
  EXPECT_EQ(Schedule({FftType::kFft, {8192, 8192}}, 1), "f");
}

}  // namespace
}  // namespace xla_like
