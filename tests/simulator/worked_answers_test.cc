// The worked answers and closed forms of "How to Scale Your Model", and of the nested BSP model.

#include <cmath>

#include "absl/strings/substitute.h"
#include "support.h"
#include "xla_like/simulator/bsp.h"

namespace xla_like::simulator {
namespace {

constexpr double kHop = 1e-6;

TEST(WorkedAnswerTest, LoadingParameters) {
  const Prediction prediction = PredictionOf(
      Module(32,
             "w = bf16[100000,62500] parameter(0)\n x = bf16[8,100000] parameter(1)\n y = "
             "bf16[8,62500] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"),
      BuiltIn("tpu-v4p"));
  EXPECT_WITHIN(prediction.time.memory, 10.42e-3, 0.01);
  EXPECT_TRUE(absl::StartsWith(prediction.bottleneck, "The bandwidth of HBM"));
}

TEST(WorkedAnswerTest, BatchFromWhichComputeDominates) {
  const auto limit = [](int batch, const char* memory) {
    const std::string lines = absl::Substitute(
        "w = s8[16384,4096] parameter(0)\n x = s8[$0,4096] parameter(1)\n y = s8[$0,16384] "
        "dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={1}",
        batch);
    return PredictionOf(Module(1, lines), BuiltIn("tpu-v5e"), {.arguments_in = memory})
        .instructions.at(0)
        .limit;
  };
  EXPECT_EQ(limit(262, "HBM"), "HBM");
  EXPECT_EQ(limit(263, "HBM"), "matrix unit");
  EXPECT_EQ(limit(11, "vmem"), "VMEM");
  EXPECT_EQ(limit(12, "vmem"), "matrix unit");
  EXPECT_EQ(limit(263, "host"), "host");
}

TEST(WorkedAnswerTest, CornerToCornerOverTwoPorts) {
  const Split time = PredictionOf(Module(16,
                                         "x = bf16[8,128,8192] parameter(0)\n y = bf16[8,128,8192] "
                                         "collective-permute(x), source_target_pairs={{0,15}}"),
                                  BuiltIn("tpu-v5e"), {"4x4"})
                         .time;
  EXPECT_WITHIN(time.latency, 6e-6, 0.01);
  EXPECT_WITHIN(time.network, 186.4e-6, 0.01);
}

TEST(WorkedAnswerTest, AllGatherAlongAnUnwrappedAxis) {
  for (const auto& [bytes, seconds] :
       {std::pair(2048 * 8192 * 2, 559.2e-6), {256 * 256 * 2, 3e-6}}) {
    EXPECT_WITHIN(SecondsOf(CollectiveModule("all-gather", 32, bytes, "[8,4]<=[32]", 4),
                            BuiltIn("tpu-v5e"), {"8x4"}),
                  seconds, 0.01);
  }
}

TEST(ClosedFormTest, WrappedAxes) {
  struct Torus {
    const char *machine, *topology;
    int ranks, axes, shortest, longest, sum;
    double two_way_rate;
  };
  for (const Torus& torus : {Torus{"tpu-v5e", "16", 16, 1, 16, 16, 16, 9e10},
                             Torus{"tpu-v6e", "16x16", 256, 2, 16, 16, 32, 1.8e11},
                             Torus{"tpu-v4p", "4x4x4", 64, 3, 4, 4, 12, 9e10},
                             Torus{"tpu-v5p", "4x8x12", 384, 3, 4, 12, 24, 1.8e11},
                             Torus{"tpu-v5p", "16x20x28", 8960, 3, 16, 28, 64, 1.8e11}}) {
    const auto expect_near = [&](const char* opcode, int64_t bytes, double closed_form) {
      const double ratio = SecondsOf(CollectiveModule(opcode, torus.ranks, bytes),
                                     BuiltIn(torus.machine), {torus.topology}) /
                           closed_form;
      EXPECT_GE(ratio, 0.95 * (torus.shortest - 1) / torus.shortest)
          << opcode << " " << torus.topology << " " << bytes;
      EXPECT_LE(ratio, 1.05) << opcode << " " << torus.topology << " " << bytes;
    };
    const int64_t large = (int64_t{4} << 20) * torus.ranks;
    for (int64_t bytes : {int64_t{4} * torus.ranks, large}) {
      const double gather = std::max(kHop * torus.sum / 2, bytes / torus.two_way_rate / torus.axes);
      expect_near("all-gather", bytes, gather);
      expect_near("reduce-scatter", bytes, gather);
      expect_near("all-reduce", bytes, 2 * gather);
    }
    expect_near("all-to-all", large, large * torus.longest / (4 * torus.two_way_rate));
  }
}

TEST(ClosedFormTest, GpuNode) {
  EXPECT_WITHIN(SecondsOf(CollectiveModule("all-gather", 8, 1 << 30), BuiltIn("h100")),
                (1 << 30) * 7.0 / 8 / 4.5e11, 0.01);
}

TEST(ClosedFormTest, BandwidthAndWraparoundMatter) {
  const std::string gather = CollectiveModule("all-gather", 256, 1 << 30);
  Machine machine = BuiltIn("tpu-v5e");
  const double whole = SecondsOf(gather, machine);
  machine.mutable_networks(0)->set_bytes_per_second(4.5e10 / 2);
  const double halved = SecondsOf(gather, machine);
  EXPECT_WITHIN(halved, 2 * whole, 0.01);
  for (Network::Axis& axis : *machine.mutable_networks(0)->mutable_axes()) {
    axis.clear_wraps_at_multiples_of();
  }
  EXPECT_WITHIN(SecondsOf(gather, machine), 2 * halved, 0.1);
}

double BspSeconds(BspCase bsp, int depth) {
  bsp.depth = depth;
  return Checked(PredictBsp(bsp)).time.total();
}

TEST(BspTest, NestingLosesWithThePublishedFigures) {
  EXPECT_WITHIN(BspSeconds({}, 1), 0.02095, 0.001);
  EXPECT_WITHIN(BspSeconds({}, 4), 0.03595, 0.001);
  EXPECT_WITHIN(BspSeconds({}, 20), 0.11595, 0.001);
}

TEST(BspTest, NestingWinsWithFasterInnerLinksOrSlowerLargeSteps) {
  for (const BspCase& bsp : {BspCase{.outer_sync_seconds = 1e-5}, BspCase{.latency_growth = 0.1},
                             BspCase{.bytes = 1 << 24, .outer_bytes_per_second = 1e9}}) {
    EXPECT_LT(BspSeconds(bsp, 4), 0.9 * BspSeconds(bsp, 1));
  }
}

TEST(BspTest, ASwitchThatReducesTakesOneRound) {
  EXPECT_WITHIN(BspSeconds({.work = 0, .switches_reduce = true}, 4), 1000 * (4e-6 + 15e-6), 0.001);
}

TEST(BspTest, AmongAMillionRanksOneAlwaysStraggles) {
  EXPECT_WITHIN(
      BspSeconds({.supersteps = 0, .straggler_probability = 1e-4, .straggler_slowdown = 3}, 1),
      3 * BspSeconds({.supersteps = 0}, 1), 0.001);
}

}  // namespace
}  // namespace xla_like::simulator
