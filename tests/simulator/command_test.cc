#include "support.h"
#include "xla_like/io/json.h"
#include "xla_like/tests/command_process.h"

namespace xla_like::simulator {
namespace {

constexpr char kMatmul[] = "examples/sharded_matmul.hlo";

double NumberIn(const Ending& ending, const std::string& name) {
  EXPECT_TRUE(ending.Printed({name}));
  const JsonScalar value = Checked(ParseJsonObject(ending.out))[name];
  return std::holds_alternative<double>(value) ? std::get<double>(value) : -1;
}

TEST(SimulateCommandTest, PrintsTheSplitTheBottleneckAndTheAlternatives) {
  EXPECT_TRUE(RunCommand({"simulate", "-", "--machine", "tpu-v5e", "--compare"},
                         CollectiveModule("all-reduce", 32, 1 << 26))
                  .Printed({"seconds", "latency", "The bandwidth of ICI is the bottleneck",
                            "halving-doubling", "(used)", "2x16", "8x4"}));
  const Ending json = RunCommand({"simulate", kMatmul, "--machine", "h100", "--json"});
  EXPECT_WITHIN(NumberIn(json, "compute_seconds") + NumberIn(json, "latency_seconds") +
                    NumberIn(json, "bandwidth_seconds"),
                NumberIn(json, "seconds"), 1e-9);
}

TEST(SimulateCommandTest, APrintedMachineReadsBack) {
  const ScratchFolder folder;
  const std::string file =
      folder.Write("mine", RunCommand({"simulate", "--machine", "tpu-v5p"}).out);
  EXPECT_EQ(RunCommand({"simulate", kMatmul, "--machine", file}).out,
            RunCommand({"simulate", kMatmul, "--machine", "tpu-v5p"}).out);
}

TEST(SimulateCommandTest, WritesATraceAndAPageInWhichNamesStayText) {
  const ScratchFolder folder;
  Machine machine = BuiltIn("tpu-v5e");
  machine.set_name("<script>alert(1)</script>");
  machine.mutable_memories(1)->set_name("\"><img src=x>");
  EXPECT_TRUE(
      RunCommand({"simulate", kMatmul, "--machine", folder.Write("odd", PrintMachine(machine)),
                  "--html", folder.Path("page.html"), "--trace", folder.Path("trace.json")})
          .Printed({"page.html", "trace.json"}));
  const std::string page = folder.Read("page.html"), trace = folder.Read("trace.json");
  for (const char* part :
       {"&lt;script&gt;", "&quot;&gt;&lt;img", "Roofline", "Scaling with ranks", "<polyline"}) {
    EXPECT_TRUE(absl::StrContains(page, part)) << part;
  }
  for (const char* part : {"<script", "<img", "http:", "https:"})
    EXPECT_FALSE(absl::StrContains(page, part)) << part;
  XL_EXPECT_OK(ParseJsonObject(trace).status());
  for (const char* part : {"\"rank 1\"", "\"wait for rows\"", "\"cat\":\"dot\"", "\"execution\""}) {
    EXPECT_TRUE(absl::StrContains(trace, part)) << part;
  }
}

TEST(SimulateCommandTest, NamesWhatIsWrong) {
  const ScratchFolder folder;
  EXPECT_TRUE(
      RunCommand({"simulate", kMatmul, "--machine", "tpu-v9"}).Complained({"machine", "tpu-v5e"}));
  EXPECT_TRUE(RunCommand({"simulate", kMatmul, "--machine", folder.Write("m", "nmae: \"x\"")})
                  .Complained({":1:", "nmae"}));
  EXPECT_TRUE(RunCommand({"simulate", kMatmul, "--machine", "h100", "--topology", "4x4"})
                  .Complained({"topology 4x4", "16 devices", "module has 2"}));
  EXPECT_TRUE(RunCommand({"simulate", kMatmul, "--machine", "h100", "--algorithm", "fast"})
                  .Complained({"\"fast\"", "ring"}));
  EXPECT_TRUE(RunCommand({"simulate", kMatmul}).Complained({"--machine"}, 2));
  EXPECT_TRUE(RunCommand({"simulate", "--bsp", "--sync_us", "1,nan"}).Complained({"--sync_us"}, 2));
}

TEST(SimulateCommandTest, NoReportReplacesAnInput) {
  const ScratchFolder folder;
  const std::string input = folder.Write("input", "kept");
  for (const Arguments& arguments :
       {Arguments{"simulate", input, "--machine", "h100", "--html", input},
        Arguments{"simulate", kMatmul, "--machine", input, "--trace", input},
        Arguments{"run", input, "--trace", input}}) {
    EXPECT_TRUE(RunCommand(arguments).Complained({"would replace the input"}, 2));
  }
  EXPECT_EQ(folder.Read("input"), "kept");
}

TEST(SimulateCommandTest, RefusesFlagsThatWouldChangeNothing) {
  EXPECT_TRUE(RunCommand({"simulate", kMatmul, "--machine", "h100", "--straggler_probability", "1"})
                  .Complained({"--straggler_probability needs --bsp"}, 2));
  EXPECT_TRUE(RunCommand({"simulate", kMatmul, "--machine", "h100", "--backend", "tcp"})
                  .Complained({"--backend needs --calibrate"}, 2));
  EXPECT_TRUE(RunCommand({"simulate", "--bsp", "--algorithm", "ring"})
                  .Complained({"--algorithm needs MODULE"}, 2));
  EXPECT_TRUE(RunCommand({"fft", "--shape", "64x64", "--machine", "h100", "--backend", "tcp"})
                  .Complained({"--backend needs a run"}, 2));
  EXPECT_TRUE(RunCommand({"fft", "--shape", "64x64", "--machine", "h100", "--emit_hlo"})
                  .Complained({"not both"}, 2));
  for (const char* depth : {"2.5", "7"}) {
    EXPECT_TRUE(RunCommand({"simulate", "--bsp", "--ranks", "64", "--depths", depth})
                    .Complained({"--depths", depth}, 2));
  }
}

TEST(SimulateCommandTest, WritesTheTraceAndThePageOrNeither) {
  const ScratchFolder folder;
  EXPECT_TRUE(RunCommand({"simulate", kMatmul, "--machine", "h100", "--html", folder.Path("same"),
                          "--trace", folder.Path("same")})
                  .Complained({"two outputs"}));
  EXPECT_TRUE(folder.List().empty());
}

TEST(SimulateCommandTest, SweepsNestedMachines) {
  EXPECT_TRUE(
      RunCommand({"simulate", "--bsp", "--ranks", "1e6"})
          .Printed({"1048576", "Nesting gains nothing", "20.95 ms", "35.95 ms", "32x32x32x32"}));
  EXPECT_TRUE(
      RunCommand({"simulate", "--bsp", "--ranks", "64,4096", "--outer_sync_us", "1,100", "--json"})
          .Printed({"\"best_depth\": 1,", "\"ranks\": 4096", "\"outer_sync_us\": 100"}));
}

TEST(SimulateCommandTest, PredictsAnFftAndSaysFromWhichSizeRanksPay) {
  const Ending large = RunCommand({"fft", "--shape", "65536x65536", "--machine", "h100", "--json"});
  EXPECT_TRUE(large.Printed({"\"ranks\": 8", "\"distribution_pays\": true", "\"pays_from\":"}));
  EXPECT_TRUE(large.Printed({"#1\"", "#2\""}));
  EXPECT_FALSE(absl::StrContains(large.out, "\"2x2\""));
  // Two exchanges of seven eighths of a shard.
  EXPECT_GT(NumberIn(large, "seconds"), 2 * 65536.0 * 65536 * 7 / 8 / 4.5e11);
  const ScratchFolder folder;
  Machine slow = BuiltIn("h100");
  slow.mutable_networks(0)->set_bytes_per_second(1e6);
  EXPECT_TRUE(RunCommand({"fft", "--shape", "64x64", "--type", "irfft", "--topology", "2",
                          "--machine", folder.Write("slow", PrintMachine(slow))})
                  .Printed({"on 2 ranks", "no size up to"}));
}

}  // namespace
}  // namespace xla_like::simulator
