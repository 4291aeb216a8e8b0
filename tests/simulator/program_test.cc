#include "absl/strings/substitute.h"
#include "support.h"
#include "xla_like/examples/alignment/wavefront.h"
#include "xla_like/simulator/calibration/fit.h"

namespace xla_like::simulator {
namespace {

using absl::StrCat;
using absl::Substitute;

constexpr double kV5eMatrix = 1.97e14, kV5eMemory = 8.1e11, kV5eLink = 4.5e10;

std::string Dot(const char* name, const char* shape, const char* lhs, const char* rhs) {
  return Substitute("$0 = $1 dot($2, $3), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n",
                    name, shape, lhs, rhs);
}

std::string Product(int rows, int terms, int columns) {
  return Module(1, Substitute("x = bf16[$0,$1] parameter(0)\n w = bf16[$1,$2] parameter(1)\n", rows,
                              terms, columns) +
                       Dot("y", Substitute("bf16[$0,$1]", rows, columns).c_str(), "x", "w"));
}

// 0.7 ms on the matrix unit, from `x`.
constexpr double kSquareSeconds = 2.0 * 4096 * 4096 * 4096 / kV5eMatrix;
const std::string kSquare =
    "x = bf16[4096,4096] parameter(0)\n" + Dot("square", "bf16[4096,4096]", "x", "x");

TEST(RooflineTest, PadsToTheTiles) {
  const auto compute = [](int side) {
    return PredictionOf(Product(side, side, side), BuiltIn("tpu-v6e"), {.arguments_in = "VMEM"})
        .time.compute;
  };
  EXPECT_WITHIN(compute(2049) / compute(2048), 2049.0 * 2304 * 2304 / 2048 / 2048 / 2048, 1e-6);
}

TEST(RooflineTest, ReadsOperandsAgainIfNeitherFits) {
  EXPECT_EQ(
      PredictionOf(Product(1024, 16384, 65536), BuiltIn("tpu-v5e")).instructions.at(0).reread_bytes,
      0);
  // Blocks of 4096x4096 sums fill half of VMEM, so each operand is read four times.
  EXPECT_EQ(PredictionOf(Product(16384, 16384, 16384), BuiltIn("tpu-v5e"))
                .instructions.at(0)
                .reread_bytes,
            2.0 * 3 * 16384 * 16384 * 2);
}

TEST(RooflineTest, CountsOnlyWhatASliceReads) {
  const std::string lines =
      "x = f32[1000,1000000] parameter(0)\n i = s32[] parameter(1)\n"
      "a = f32[1,1000000] dynamic-slice(x, i, i), dynamic_slice_sizes={1,1000000}\n b = "
      "f32[1,1000000] tanh(a)";
  EXPECT_WITHIN(SecondsOf(Module(1, lines), BuiltIn("tpu-v5e")), 8e6 / kV5eMemory, 0.001);
}

TEST(RooflineTest, SaysWhatDoesNotFitOrIsNotKnown) {
  const std::vector<std::string> notes =
      PredictionOf(Module(1,
                          "x = f32[1000000,1000000] parameter(0)\n y = f32[8] custom-call(x), "
                          "custom_call_target=\"tpu_custom_call\""),
                   BuiltIn("tpu-v5e"))
          .notes;
  ASSERT_EQ(notes.size(), 2);
  EXPECT_TRUE(absl::StrContains(notes[0], "tpu_custom_call"));
  EXPECT_TRUE(absl::StrContains(notes[1], "4000 GB of HBM"));
}

TEST(ProgramTest, WeightsArePrefetchedDuringEarlierCompute) {
  const std::string hlo =
      Module(1, kSquare +
                    "w = bf16[4096,4096] parameter(1)\n"
                    "few = bf16[8,4096] slice(square), slice={[0:8], [0:4096]}\n" +
                    Dot("y", "bf16[8,4096]", "few", "w") +
                    "both = (bf16[4096,4096], bf16[8,4096]) tuple(square, y)");
  const double saved =
      SecondsOf(hlo, BuiltIn("tpu-v5e"), {.prefetch = false}) - SecondsOf(hlo, BuiltIn("tpu-v5e"));
  EXPECT_WITHIN(saved, 4096 * 4096 * 2 / kV5eMemory, 0.05);
}

TEST(ProgramTest, CommunicationOverlapsUnlessCoresMoveTheData) {
  const std::string hlo =
      Module(2, "z = f32[4000000] parameter(1)\n r = f32[4000000] all-reduce(z), to_apply=sum\n" +
                    kSquare + "both = (bf16[4096,4096], f32[4000000]) tuple(square, r)");
  Machine machine = BuiltIn("tpu-v5e");
  EXPECT_WITHIN(SecondsOf(hlo, machine), kSquareSeconds, 0.001);
  machine.set_collectives_use_cores(true);
  EXPECT_WITHIN(SecondsOf(hlo, machine), kSquareSeconds + 16e6 / kV5eLink, 0.01);
}

TEST(ProgramTest, CollectivesQueueOnOneAxisAndOverlapOnTwo) {
  const auto seconds = [](const char* groups) {
    return SecondsOf(
        Module(4,
               StrCat("x = f32[4000000] parameter(0)\n y = f32[4000000] parameter(1)\n"
                      "a = f32[4000000] all-reduce(x), to_apply=sum, replica_groups={{0,1},{2,3}}\n"
                      "b = f32[4000000] all-reduce(y), to_apply=sum, replica_groups=",
                      groups, "\n both = (f32[4000000], f32[4000000]) tuple(a, b)")),
        BuiltIn("tpu-v5e"), {"2x2"});
  };
  EXPECT_WITHIN(seconds("{{0,2},{1,3}}"), 16e6 / kV5eLink, 0.01);
  EXPECT_WITHIN(seconds("{{0,1},{2,3}}"), 32e6 / kV5eLink, 0.01);
}

// Squares and sums a matrix while `test`, of the counter `i` and the matrix `x`, holds.
std::string Loop(int ranks, absl::string_view test) {
  const std::string head =
      "state = (s32[], f32[4096,4096]) parameter(0)\n i = s32[] get-tuple-element(state), index=0\n"
      "x = f32[4096,4096] get-tuple-element(state), index=1\n";
  return Module(
      ranks,
      "x = f32[4096,4096] parameter(0)\n zero = s32[] constant(0)\n start = (s32[], "
      "f32[4096,4096]) tuple(zero, x)\n"
      "loop = (s32[], f32[4096,4096]) while(start), condition=test, body=body",
      StrCat("test {\n", head, test, "\n}\nbody {\n", head, Dot("y", "f32[4096,4096]", "x", "x"),
             "z = f32[4096,4096] all-reduce(y), to_apply=sum\n one = s32[] constant(1)\n j = s32[] "
             "add(i, one)\n"
             "next = (s32[], f32[4096,4096]) tuple(j, z)\n}"));
}
std::string CountedLoop(int ranks, int trips, const char* direction = "LT") {
  return Loop(ranks, StrCat("n = s32[] constant(", trips,
                            ")\n more = pred[] compare(i, n), direction=", direction));
}

TEST(ProgramTest, ALoopCostsItsIterationsHoweverMany) {
  const Machine machine = BuiltIn("tpu-v5e");
  const double once = SecondsOf(CountedLoop(4, 1), machine);
  for (int trips : {7, 128, 129, 2'000'000'000}) {
    const Prediction prediction = PredictionOf(CountedLoop(4, trips), machine);
    EXPECT_WITHIN(prediction.time.total(), trips * once, 0.001);
    EXPECT_WITHIN(prediction.instructions.at(0).calls, trips, 1e-9);
    EXPECT_TRUE(prediction.notes.empty());
  }
  EXPECT_WITHIN(SecondsOf(CountedLoop(4, 300, "NE"), machine), 300 * once, 0.001);
  EXPECT_WITHIN(SecondsOf(CountedLoop(4, 1000), machine, {.collapse = false}), 1000 * once, 0.001);
}

TEST(ProgramTest, ALoopThatDataEndRunsAsOftenAsAssumed) {
  const std::string hlo =
      Loop(4,
           "corner = f32[1,1] slice(x), slice={[0:1], [0:1]}\n c = f32[] reshape(corner)\n"
           "zero = f32[] constant(0)\n more = pred[] compare(c, zero), direction=GT");
  const Prediction prediction =
      PredictionOf(hlo, BuiltIn("tpu-v5e"), {.iterations = {{"loop", 500}, {"", 3}}});
  EXPECT_WITHIN(prediction.time.total(), SecondsOf(CountedLoop(4, 500), BuiltIn("tpu-v5e")), 0.001);
  EXPECT_TRUE(absl::StrContains(prediction.notes.at(0), "--iterations loop=500"));
  EXPECT_TRUE(FailsWith(TryPredict(hlo, BuiltIn("tpu-v5e"), {.iterations = {{"lop", 5}}}).status(),
                        {"(loop)", "\"lop\""}));
}

TEST(ProgramTest, TheSlowestRankSetsThePace) {
  Machine machine = BuiltIn("tpu-v5e");
  const Split even = PredictionOf(CountedLoop(16, 50), machine).time;
  RankSpeed& slow = *machine.add_rank_speeds();
  slow.add_ranks(5);
  slow.set_speed(0.25);
  const Prediction uneven = PredictionOf(CountedLoop(16, 50), machine);
  EXPECT_WITHIN(uneven.time.compute, 4 * even.compute, 0.001);
  EXPECT_WITHIN(uneven.time.network, even.network, 0.001);
  EXPECT_TRUE(absl::StrContains(uneven.bottleneck, "waits for slower ones"));
  EXPECT_TRUE(FailsWith(TryPredict(CountedLoop(4, 1), machine).status(), {"rank_speeds[0].ranks"}));
}

TEST(ProgramTest, StragglersHurtMoreRanksMore) {
  Machine machine = BuiltIn("tpu-v5e");
  const double even = PredictionOf(CountedLoop(2, 100), machine).time.compute;
  machine.mutable_stragglers()->set_probability(0.05);
  machine.mutable_stragglers()->set_slowdown(3);
  EXPECT_WITHIN(PredictionOf(CountedLoop(2, 100), machine).time.compute, 1.2 * even, 0.15);
  EXPECT_WITHIN(PredictionOf(CountedLoop(256, 100), machine).time.compute, 3 * even, 0.01);
}

std::string Branching(absl::string_view selector) {
  return Module(
      4,
      StrCat("x = bf16[4096,4096] parameter(0)\n", selector,
             "\n y = bf16[4096,4096] conditional(p, x, x), true_computation=dear, "
             "false_computation=cheap"),
      "dear {\n" + kSquare +
          "}\ncheap {\n x = bf16[4096,4096] parameter(0)\n y = bf16[4096,4096] negate(x)\n}");
}

TEST(ProgramTest, BranchesFollowTheRankOrElseTheDearest) {
  const auto on_rank = [](int rank) {
    return PredictionOf(Branching(StrCat("r = u32[] replica-id()\n n = u32[] constant(", rank,
                                         ")\n p = pred[] compare(r, n), direction=EQ")),
                        BuiltIn("tpu-v5e"));
  };
  EXPECT_WITHIN(on_rank(3).time.compute, kSquareSeconds, 0.001);
  EXPECT_LT(on_rank(4).time.compute, kSquareSeconds / 100);
  const Prediction unknown = PredictionOf(Branching("p = pred[] parameter(1)"), BuiltIn("tpu-v5e"));
  EXPECT_WITHIN(unknown.time.compute, kSquareSeconds, 0.001);
  EXPECT_EQ(unknown.notes.size(), 1);
}

TEST(ProgramTest, ALoopMakesItsBranchDearer) {
  const std::string head =
      "state = (s32[], bf16[4096,4096]) parameter(0)\n i = s32[] get-tuple-element(state), "
      "index=0\n";
  const std::string hlo = Module(
      1,
      "x = bf16[4096,4096] parameter(0)\n p = pred[] parameter(1)\n"
      "y = bf16[4096,4096] conditional(p, x, x), true_computation=once, false_computation=often",
      StrCat("test {\n", head,
             "n = s32[] constant(1000)\n more = pred[] compare(i, n), direction=LT\n}\nbody {\n",
             head, R"(x = bf16[4096,4096] get-tuple-element(state), index=1
          y = bf16[4096,4096] tanh(x)  one = s32[] constant(1)  j = s32[] add(i, one)
          next = (s32[], bf16[4096,4096]) tuple(j, y) }
        often { x = bf16[4096,4096] parameter(0)  zero = s32[] constant(0)
          start = (s32[], bf16[4096,4096]) tuple(zero, x)
          loop = (s32[], bf16[4096,4096]) while(start), condition=test, body=body
          y = bf16[4096,4096] get-tuple-element(loop), index=1 }
        once { )",
             kSquare, "}"));
  EXPECT_GT(SecondsOf(hlo, BuiltIn("tpu-v5e")), 2 * kSquareSeconds);
}

std::string Pipeline(absl::string_view pairs) {
  const std::string route =
      StrCat("frontend_attributes={_xla_send_recv_source_target_pairs=\"", pairs, "\"}\n");
  return Module(
      4, StrCat("t = token[] after-all()\n r = (bf16[4096,4096], u32[], token[]) recv(t), ", route,
                "d = (bf16[4096,4096], token[]) recv-done(r)\n x = bf16[4096,4096] "
                "get-tuple-element(d), index=0\n",
                Dot("y", "bf16[4096,4096]", "x", "x"),
                "s = (bf16[4096,4096], u32[], token[]) send(y, t), ", route,
                "e = token[] send-done(s)\n z = (bf16[4096,4096], token[]) tuple(y, e)"));
}

TEST(ProgramTest, StagesOfAPipelineWaitForOneAnother) {
  EXPECT_WITHIN(SecondsOf(Pipeline("{{0,1},{1,2},{2,3}}"), BuiltIn("tpu-v5e"), {"4"}),
                4 * kSquareSeconds + 3 * 4096 * 4096 * 2 / kV5eLink, 0.001);
  EXPECT_TRUE(FailsWith(TryPredict(Pipeline("{{0,1},{1,0}}"), BuiltIn("tpu-v5e")).status(),
                        {"recv \"r\"", "rank 0 would wait here for ever"}));
}

TEST(ProgramTest, RefusesToFollowTooManyRanksOneByOne) {
  EXPECT_TRUE(FailsWith(
      TryPredict(CollectiveModule("all-reduce", 1 << 17, 4), BuiltIn("h100"), {.collapse = false})
          .status(),
      {"at most 65536 ranks"}));
}

TEST(ProgramTest, WavefrontAlignmentOnA12x12MeshIsBoundByLatency) {
  XL_ASSERT_OK_AND_ASSIGN(auto module, alignment::BuildWavefrontModule(1000, 1000, {}, {12, 12}));
  XL_ASSERT_OK_AND_ASSIGN(const Executable executable,
                          Executable::Compile(std::move(module), ForSimulation()));
  const auto predict = [&](int scores, bool collapse) {
    return Checked(
        Predict(executable.plan(), BuiltIn("tpu-v5e"),
                {.topology = "12x12", .iterations = {{"search", scores}}, .collapse = collapse}));
  };
  const Prediction prediction = predict(20, true);
  EXPECT_TRUE(absl::StartsWith(prediction.bottleneck, "The latency of ICI"));
  // A score takes two permutes of a hop, and 6 hops in and 6 out along the columns and the rows.
  EXPECT_WITHIN(predict(21, true).time.total() - prediction.time.total(), 26e-6, 0.05);
  EXPECT_WITHIN(predict(20, false).time.total(), prediction.time.total(), 1e-6);
}

// The probes' times on a made-up machine must lead back to that machine.
TEST(CalibrationTest, RecoversTheFigures) {
  const Calibration calibration =
      PlanCalibration({"net", 2, {32 << 10, 1 << 20, 16 << 20}, int64_t{1} << 34});
  Machine truth = calibration.machine;
  for (const Probe& probe : calibration.probes) {
    probe.set(truth, probe.figure == Probe::Figure::kRate    ? 2e9
                     : probe.figure == Probe::Figure::kCount ? 7
                                                             : 1e-7);
  }
  for (int i = 0; i < truth.memories_size(); ++i)
    truth.mutable_memories(i)->set_bytes_per_second(2e10 / (i + 1));
  std::vector<Executable> executables;
  std::vector<MeasuredProbe> measured;
  for (const Probe& probe : calibration.probes) {
    XL_ASSERT_OK_AND_ASSIGN(const Executable executable,
                            Executable::Compile(probe.hlo, ForSimulation()));
    executables.push_back(executable);
    measured.push_back(
        {&probe, &executable.plan(), Checked(Predict(executable.plan(), truth)).time.total()});
  }
  const Machine fitted = Checked(FitMachine(calibration.machine, measured));
  for (const std::string& hlo :
       {Product(100, 300, 50), CountedLoop(2, 3), CollectiveModule("all-to-all", 2, 1 << 20)}) {
    EXPECT_WITHIN(SecondsOf(hlo, fitted), SecondsOf(hlo, truth), 0.02);
  }
  // On a crowded host the times make no sense. The machine must still be one that can be used.
  for (size_t i = 0; i < measured.size(); ++i) measured[i].seconds = i % 3 == 0 ? 0 : 1e3 / i;
  const std::string absurd = PrintMachine(Checked(FitMachine(calibration.machine, measured)));
  EXPECT_GT(SecondsOf(CollectiveModule("all-reduce", 2, 1 << 20),
                      Checked(ParseMachine(absurd, "absurd"))),
            0);
}

}  // namespace
}  // namespace xla_like::simulator
