// The C++ API against the reference. --gtest_shuffle --gtest_repeat=N tries other problems.

#include <cstring>
#include <numeric>
#include <random>

#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/test_support.h"
#include "xla_like/fft.h"
#include "xla_like/tests/fft/reference.h"

namespace xla_like {
namespace {

using enum FftDecomposition;

// Padding is NaN, which would spread to the output if anything read it.
absl::StatusOr<ExactArray> Transform(const DistributedFft& fft, const ExactArray& input,
                                     bool donate) {
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(LoadedFft loaded, LoadedFft::Load(fft, *threads));
  const ShardLayout &in = fft.plan().input, &out = fft.plan().output;
  std::string from = input.Bytes(in.whole.type()), to(out.whole.byte_size(), '\xFF');
  const auto for_each = [](const ShardLayout& layout, int rank, std::string& whole,
                           const Buffer& shard, auto copy) {
    const Dims strides = RowMajorStrides(layout.whole.dims());
    const int64_t width = ByteWidth(layout.whole.type());
    layout.ForEachElement(rank, [&](DimSpan index, int64_t offset) {
      const int64_t at = std::inner_product(index.begin(), index.end(), strides.data(), int64_t{0});
      copy(&whole[at * width], shard.data() + offset * width, width);
    });
  };
  XL_RETURN_IF_ERROR(loaded.ForEachRank([&](int rank) -> absl::Status {
    XL_ASSIGN_OR_RETURN(const Buffer source, loaded.AllocateShard());
    XL_ASSIGN_OR_RETURN(const Buffer result, donate ? source : loaded.AllocateShard());
    std::memset(source.data(), 0xFF, source.bytes());
    for_each(in, rank, from, source,
             [](char* whole, std::byte* shard, size_t bytes) { std::memcpy(shard, whole, bytes); });
    XL_RETURN_IF_ERROR(loaded.Execute(rank, source.view(), result.view()));
    for_each(out, rank, to, result,
             [](char* whole, std::byte* shard, size_t bytes) { std::memcpy(whole, shard, bytes); });
    return absl::OkStatus();
  }));
  return ExactArray::FromBytes(out.whole, to);
}

void ExpectAccurate(const FftProblem& problem, int ranks, const FftOverrides& overrides = {},
                    bool donate = true) {
  SCOPED_TRACE(absl::StrCat(DimsToString(problem.dims), " ", FlagsOf(problem), " --ranks ", ranks));
  XL_ASSERT_OK_AND_ASSIGN(const DistributedFft fft,
                          DistributedFft::Plan(problem, ranks, overrides));
  const ExactArray input = ExactArray::Random(problem.dims, problem.type == FftType::kRfft, ranks);
  XL_ASSERT_OK_AND_ASSIGN(const ExactArray output, Transform(fft, input, donate));
  EXPECT_LT(RelativeError(output, ReferenceFft(problem, input)), Tolerance(problem))
      << NameOf(fft.plan().decomposition.kind) << ": " << fft.plan().decomposition.Describe();
}

void TryRandomProblems(std::optional<FftDecomposition> kind, int least_axes, int count) {
  std::mt19937 random(TestSeed());
  for (int tried = 0; tried < count && !testing::Test::HasFailure();) {
    const FftProblem problem = RandomProblem(random, least_axes + random() % (4 - least_axes));
    const int ranks = 1 + tried % 8;
    if (kind && !PlanFft(problem, ranks, {kind}).ok()) continue;
    ExpectAccurate(problem, ranks, {kind}, /*donate=*/random() % 3 != 0);
    ++tried;
  }
}

TEST(RandomProblems, AsPlanned) { TryRandomProblems(std::nullopt, 1, 96); }
TEST(RandomProblems, Batch) { TryRandomProblems(kBatch, 1, 32); }
TEST(RandomProblems, Slab) { TryRandomProblems(kSlab, 2, 64); }
TEST(RandomProblems, Pencil) { TryRandomProblems(kPencil, 3, 64); }
TEST(RandomProblems, FourStep) { TryRandomProblems(kFourStep, 1, 96); }
TEST(RandomProblems, Bluestein) { TryRandomProblems(kBluestein, 1, 48); }

TEST(RandomProblems, MoreAxesThanOneHloFftTakes) {
  std::mt19937 random(1);
  for (int ranks = 1; ranks <= 8; ++ranks) ExpectAccurate(RandomProblem(random, 5), ranks);
}

// Every parity of the two factors, and each way for the input to end.
TEST(Accuracy, ShortRealLengths) {
  for (int64_t length = 1; length <= 18; ++length) {
    ExpectAccurate({.type = FftType::kRfft, .dims = {length}}, 3);
    ExpectAccurate({.type = FftType::kIrfft, .dims = {length / 2 + 1}, .lengths = {length}}, 2);
  }
}

TEST(Accuracy, LongTransforms) {
  for (const bool wide : {false, true}) {
    ExpectAccurate({.dims = {1 << 17}, .double_precision = wide}, wide ? 1 : 4);
    ExpectAccurate({.type = FftType::kIrfft, .dims = {30001}, .double_precision = wide}, 3);
    ExpectAccurate({.dims = {2003}, .double_precision = wide}, 2);
    ExpectAccurate({.type = FftType::kRfft, .dims = {300, 250}, .double_precision = wide}, 2);
  }
}

TEST(Accuracy, EmptyBatch) { ExpectAccurate({.dims = {0, 8}, .axes = {1}}, 2); }

// With the input donated. The buffer plan tells this without running anything.
double PeakInShards(const FftProblem& problem, int ranks, const FftOverrides& overrides = {}) {
  const MemoryUse memory =
      DistributedFft::Plan(problem, ranks, overrides).value().executable().memory_use();
  return static_cast<double>(memory.peak() - memory.donatable) / memory.arguments;
}

// Large enough for the kernels' scratch to count little.
TEST(Memory, ADonatedInputNeedsOneMoreShard) {
  for (const Dims& dims :
       {Dims{16384, 16384}, Dims{18000, 15000}, Dims{16381, 16411}, Dims{512, 512, 512},
        Dims{501, 499, 503}, Dims{1 << 29}, Dims{387420489}}) {
    for (int variant = 0; variant < 16; ++variant) {
      const int ranks = 1 + variant % 4;
      const bool real = variant / 4 % 2 == 1;
      const FftOverrides overrides = {.mesh = ranks == 4 && dims.size() == 3 ? Dims{2, 2} : Dims()};
      FftProblem problem = {.type = real ? FftType::kRfft : FftType::kFft,
                            .dims = dims,
                            .lengths = dims,
                            .norm = FftNorm::kOrtho,
                            .transposed = variant >= 8};
      SCOPED_TRACE(absl::StrCat(FlagsOf(problem), " --ranks ", ranks));
      EXPECT_LE(PeakInShards(problem, ranks, overrides), 2.25);
      problem.dims = PlanFft(problem, ranks).value().output.whole.dims();
      problem.type = real ? FftType::kIrfft : FftType::kIfft;
      EXPECT_LE(PeakInShards(problem, ranks, overrides), 2.25) << "in the inverse";
    }
  }
}

// Its padded length is that of the convolution, which is two shards.
TEST(Memory, BluesteinNeedsTwiceItsConvolution) {
  EXPECT_LE(PeakInShards({FftType::kFft, {200000033}}, 3), 2 * 2.25);
  EXPECT_LE(PeakInShards({FftType::kRfft, {200000033}}, 3), 2 * 2.25);
}

TEST(Api, RunsOnePlanManyTimesOnWholeArrays) {
  const FftProblem problem = {.type = FftType::kRfft, .dims = {9, 14}, .transposed = true};
  XL_ASSERT_OK_AND_ASSIGN(const DistributedFft fft, DistributedFft::Plan(problem, 4));
  XL_ASSERT_OK_AND_ASSIGN(const auto threads, CreateCollectives("threads"));
  XL_ASSERT_OK_AND_ASSIGN(LoadedFft loaded, LoadedFft::Load(fft, *threads));
  std::string output(fft.plan().output.whole.byte_size(), '\0');
  for (int seed = 0; seed < 3; ++seed) {
    const ExactArray input = ExactArray::Random(problem.dims, /*real=*/true, seed);
    XL_ASSERT_OK(loaded.TransformWhole(BufferView::Of(input.Bytes(ElementType::kF32)),
                                       BufferView::Of(output)));
    EXPECT_LT(RelativeError(ExactArray::FromBytes(fft.plan().output.whole, output),
                            ReferenceFft(problem, input)),
              1e-6);
  }
  EXPECT_TRUE(FailsWith(loaded.TransformWhole(BufferView::Of(output), BufferView::Of(output)),
                        {"an input of 504", "f32[9,14]"}));
  EXPECT_TRUE(FailsWith(loaded.Execute(4, {}, {}), {"rank 4"}));
}

}  // namespace
}  // namespace xla_like
