#include "xla_like/programs/fft/plan.h"

#include "xla_like/core/test_support.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/verifier.h"
#include "xla_like/programs/fft/lengths.h"
#include "xla_like/programs/fft/program.h"

namespace xla_like {
namespace {

using enum FftType;

FftTraffic Traffic(const FftProblem& problem, int ranks) {
  return TrafficOf(*BuildFftModule(PlanFft(problem, ranks).value()).value());
}

// "slab 2": the decomposition, and its exchanges.
std::string Choice(const FftProblem& problem, int ranks) {
  return absl::StrCat(NameOf(PlanFft(problem, ranks).value().decomposition.kind), " ",
                      Traffic(problem, ranks).exchanges);
}

TEST(FftPlanner, ChoosesTheFewestExchangesThatSpreadTheArray) {
  EXPECT_EQ(Choice({.dims = {64, 64}}, 1), "batch 0");
  EXPECT_EQ(Choice({.dims = {8, 64, 64}, .axes = {1, 2}}, 4), "batch 0");
  EXPECT_EQ(Choice({.dims = {2, 64, 3}, .axes = {1}}, 6), "batch 0");
  EXPECT_EQ(Choice({.dims = {2, 64, 64}, .axes = {1, 2}}, 4), "slab 2");
  EXPECT_EQ(Choice({.dims = {64, 64, 64}}, 8), "slab 2");
  EXPECT_EQ(Choice({.dims = {64, 64, 64}}, 1024), "pencil 4");
  EXPECT_EQ(Choice({.dims = {1 << 20}}, 4), "four-step 3");
  EXPECT_EQ(Choice({.dims = {1 << 20}}, 1), "four-step 0");
  EXPECT_EQ(Choice({.dims = {1, 1 << 20}}, 2), "four-step 3");
  EXPECT_EQ(Choice({.dims = {1000003}}, 2), "bluestein 8");
  EXPECT_EQ(Choice({.dims = {1000003}}, 1), "bluestein 0");
  EXPECT_EQ(Choice({.dims = {2 * 1000003}}, 8), "bluestein 8");
  EXPECT_EQ(Choice({.dims = {1000003}, .fast_lengths = true}, 2), "four-step 3");
}

TEST(FftPlanner, SaysWhyItPassedOverTheOthers) {
  XL_ASSERT_OK_AND_ASSIGN(const FftPlan plan, PlanFft({.dims = {16, 16, 16}}, 32));
  EXPECT_TRUE(absl::StrContains(plan.reason, "not slab, as its shards are 4.0 times as large"))
      << plan.reason;
}

TEST(FftPlanner, TransposedOrderSavesExchanges) {
  for (const FftType type : {kFft, kIfft, kRfft, kIrfft}) {
    EXPECT_EQ(Choice({.type = type, .dims = {64, 64}, .transposed = true}, 4), "slab 1");
  }
  EXPECT_EQ(Choice({.dims = {16, 16, 16}, .transposed = true}, 64), "pencil 2");
  EXPECT_EQ(Choice({.dims = {4096}, .transposed = true}, 4), "four-step 2");
  EXPECT_EQ(Choice({.type = kIfft, .dims = {4096}, .transposed = true}, 4), "four-step 2");
}

TEST(FftPlanner, RealTransformsExchangeHalfTheData) {
  for (const Dims& dims : {Dims{1024, 1024}, Dims{128, 128, 128}, Dims{1 << 20}}) {
    Dims half = dims;
    half.back() = half.back() / 2 + 1;
    const double complex_bytes = Traffic({.dims = dims}, 4).bytes_per_rank;
    EXPECT_NEAR(Traffic({.type = kRfft, .dims = dims}, 4).bytes_per_rank / complex_bytes, 0.5,
                0.02);
    EXPECT_NEAR(Traffic({.type = kIrfft, .dims = half}, 4).bytes_per_rank / complex_bytes, 0.5,
                0.02);
  }
}

TEST(FftPlanner, AnInverseTakesTheLayoutThatItsTransformGives) {
  for (const Dims& dims : {Dims{37, 50}, Dims{5, 6, 7}, Dims{1001}, Dims{1009}}) {
    for (int variant = 0; variant < 32; ++variant) {
      const bool real = variant % 2 == 0, transposed = variant / 2 % 2 == 0;
      const int ranks = 1 + variant / 4;
      XL_ASSERT_OK_AND_ASSIGN(
          const FftPlan there,
          PlanFft({.type = real ? kRfft : kFft, .dims = dims, .transposed = transposed}, ranks));
      XL_ASSERT_OK_AND_ASSIGN(const FftPlan back, PlanFft({.type = real ? kIrfft : kIfft,
                                                           .dims = there.output.whole.dims(),
                                                           .lengths = dims,
                                                           .transposed = transposed},
                                                          ranks));
      EXPECT_TRUE(back.input == there.output && back.output == there.input) << variant;
      EXPECT_EQ(there.input.shard().byte_size(), there.output.shard().byte_size());
    }
  }
}

TEST(FftPlanner, PrintsAsHloThatParses) {
  for (const Dims& dims : {Dims{4096, 4096, 4096}, Dims{int64_t{1} << 40}, Dims{2147483647}}) {
    XL_ASSERT_OK_AND_ASSIGN(const FftPlan plan, PlanFft({.type = kRfft, .dims = dims}, 1 << 14));
    XL_ASSERT_OK_AND_ASSIGN(const auto built, BuildFftModule(plan));
    XL_ASSERT_OK_AND_ASSIGN(const auto parsed, ParseModule(PrintModule(*built)));
    XL_EXPECT_OK(VerifyModule(*parsed, {.replicas = plan.ranks}));
    EXPECT_EQ(Fingerprint(*parsed->entry()), Fingerprint(*built->entry()));
  }
}

TEST(FftPlanner, ALengthOfMinusOneIsTheInputsAsInNumPy) {
  for (const FftType type : {FftType::kFft, FftType::kIrfft}) {
    const FftProblem problem = {.type = type, .dims = {6, 5}, .lengths = {8, -1}};
    EXPECT_EQ(PlanFft(problem, 2).value().output.whole.dims(), (Dims{8, 5}));
  }
}

TEST(FftPlanner, NamesWhatIsWrong) {
  const auto refusal = [](const FftProblem& problem, const FftOverrides& overrides = {}) {
    return PlanFft(problem, 4, overrides).status();
  };
  EXPECT_TRUE(FailsWith(refusal({}), {"1 to 60 axes"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {4, -1}}), {"4x-1"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {1 << 30, 1 << 30, 1 << 30}}), {"2^44"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {4, 0}}), {"axis 1 has nothing"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {4, 4}, .axes = {2}}), {"axis 2 is out of range"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {4, 4}, .axes = {1, -1}}), {"axis 1 is listed twice"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {4, 4}, .lengths = {8}}), {"each of the 2"}));
  EXPECT_TRUE(FailsWith(refusal({.type = kIrfft, .dims = {4, 1}}), {"at least 1 along axis 1"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {4, 4}}, {FftDecomposition::kPencil}), {"three"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {7}}, {FftDecomposition::kFourStep}), {"factors"}));
  EXPECT_TRUE(FailsWith(refusal({.dims = {4, 4, 4}}, {.mesh = {3, 2}}), {"4 ranks", "3x2"}));
}

TEST(FftLengths, TheNextFastOneIsTheLeastWithSmallFactors) {
  int64_t expected = 1024;
  for (int64_t length = 1024; length >= 1; --length) {
    int64_t rest = length;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) expected = length;
    EXPECT_EQ(programs::NextFastLength(length), expected);
  }
}

}  // namespace
}  // namespace xla_like
