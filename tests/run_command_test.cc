// `xla_like run` on good input, and the examples.

#include <list>

#include "absl/strings/str_replace.h"
#include "xla_like/io/json.h"
#include "xla_like/tests/command_process.h"
#include "xla_like/tests/modules.h"

namespace xla_like {
namespace {

using Names = std::vector<std::string>;

std::string IntegerFile(absl::string_view shape, const std::vector<int32_t>& values) {
  return ScratchFolder::NpyBytes(shape, values);
}

class RunTest : public testing::TestWithParam<const char*> {
 protected:
  RunTest() { inputs_.Write("arg0.npy", IntegerFile("s32[3,2]", {1, 2, 10, 20, 100, 200})); }

  Ending Run(Arguments arguments, const std::string& input = "") {
    arguments.insert(arguments.begin(), {"run", "--backend", GetParam()});
    return RunCommand(arguments, input);
  }

  ScratchFolder inputs_;
  ScratchFolder outputs_;
};

TEST_P(RunTest, WritesResultsAndRemovesStaleOnes) {
  outputs_.Write("out2.npy", "stale");
  outputs_.Write("notes.txt", "kept");
  ASSERT_TRUE(Run({"-", "--inputs", inputs_.Path(), "--outputs", outputs_.Path()}, kSumModule)
                  .Printed({"3 ranks", GetParam()}));
  EXPECT_EQ(outputs_.List(), (Names{"notes.txt", "out0.npy", "out1.npy"}));
  EXPECT_EQ(outputs_.Read("out0.npy"), IntegerFile("s32[3,2]", {111, 222, 111, 222, 111, 222}));
  EXPECT_EQ(outputs_.Read("out1.npy"), IntegerFile("s32[3,2]", {-1, -2, -10, -20, -100, -200}));
}

TEST_P(RunTest, EveryRepeatSeesADonatedArgumentAfresh) {
  const std::string donating = absl::StrReplaceAll(
      kSumModule, {{"replica_count=3", "input_output_alias={ {0}: (0, {}, may-alias) }"}});
  EXPECT_TRUE(
      Run({"-", "--inputs", inputs_.Path(), "--num_replicas=3", "--num_repeats=4"}, donating)
          .Printed({"ranks 0-2: 111, 222\n", "rank 1: -10, -20\n", "median of 4"}));
}

TEST_P(RunTest, Examples) {
  EXPECT_TRUE(Run({"examples/all_reduce.hlo"}).Printed({"ranks 0-3: 6, 10, 14, 18, 22, 26, ..."}));
  EXPECT_TRUE(Run({"examples/ring.hlo"}).Printed({"rank 0: 0, 3, 2, 1\n", "rank 3: 3, 2, 1, 0\n"}));
  EXPECT_TRUE(Run({"examples/mesh.hlo"}).Printed({"ranks 3-5: 3, 4, 5\n", "rank 4: 1, 4\n"}));
  EXPECT_TRUE(Run({"examples/sharded_matmul.hlo", "--profile"})
                  .Printed({"f32[128,256]", " reduce-scatter ", "Planned peak memory"}));
}

TEST_P(RunTest, SixtyFourRanks) {
  inputs_.Write("arg0.npy", IntegerFile("s32[2]", {1, 3}));
  EXPECT_TRUE(Run({"-", "--inputs", inputs_.Path(), "--num_replicas", "64"},
                  absl::StrReplaceAll(kSumModule, {{", replica_count=3", ""}}))
                  .Printed({"ranks 0-63: 64, 192\n"}));
}

TEST_P(RunTest, JsonAndTraceAreValid) {
  const Ending ending =
      Run({"examples/ring.hlo", "--json", "--profile", "--trace", outputs_.Path("trace.json")});
  ASSERT_TRUE(ending.Printed({R"("opcode": "collective-permute", "calls": 3.0)"}));
  XL_ASSERT_OK_AND_ASSIGN(auto report, ParseJsonObject(ending.out));
  EXPECT_GT(std::get<double>(report["median_us"]), 0);
  EXPECT_EQ(std::get<double>(report["ranks"]), 4);
  XL_ASSERT_OK_AND_ASSIGN(const auto trace, ParseJsonObject(outputs_.Read("trace.json")));
  EXPECT_TRUE(trace.contains("traceEvents"));
}

TEST_P(RunTest, RandomArgumentsDependOnlyOnTheSeed) {
  const auto results = [&](const char* backend, const char* seed) {
    EXPECT_TRUE(RunCommand({"run", "examples/sharded_matmul.hlo", "--reproducible", "--backend",
                            backend, "--seed", seed, "--outputs", outputs_.Path()})
                    .Printed({}));
    return outputs_.Read("out0.npy");
  };
  const std::string first = results(GetParam(), "1");
  EXPECT_TRUE(first == results("threads", "1"));
  EXPECT_FALSE(first == results("threads", "2"));
}

INSTANTIATE_TEST_SUITE_P(, RunTest, testing::ValuesIn(kBackends));

class JoinedJobTest : public RunTest {
 protected:
  // Starts task 1 first, so that it has to wait for the coordinator.
  std::vector<Ending> RunTasks(const Arguments& arguments, const Names& modules) {
    const std::string address = FreeAddress();
    std::list<CommandProcess> tasks;
    for (int task : {1, 0}) {
      Arguments all = arguments;
      all.insert(all.end(), {"--backend", GetParam(), "--num_nodes=2", "--address", address,
                             "--task_id", std::to_string(task)});
      tasks.emplace_front(all, modules[task]);
    }
    return {tasks.front().Wait(), tasks.back().Wait()};
  }

  const Arguments run_ = {"run", "-", "--inputs", inputs_.Path(), "--outputs", outputs_.Path()};
};

TEST_P(JoinedJobTest, EachTaskWritesItsOwnRanks) {
  for (const Ending& ending : RunTasks(run_, {kSumModule, kSumModule})) {
    EXPECT_TRUE(ending.Printed({"3 ranks"}));
  }
  EXPECT_EQ(outputs_.Read("task0/out0.npy"), IntegerFile("s32[1,2]", {111, 222}));
  EXPECT_EQ(outputs_.Read("task1/out1.npy"), IntegerFile("s32[2,2]", {-10, -20, -100, -200}));
}

TEST_P(JoinedJobTest, TasksWithDifferentModulesAreRefused) {
  const std::string other = absl::StrReplaceAll(kSumModule, {{"negate", "abs"}});
  for (const Ending& ending : RunTasks(run_, {kSumModule, other})) {
    EXPECT_TRUE(ending.Complained({"task 1 was refused", "differ"}));
  }
  EXPECT_EQ(outputs_.List(), Names{});
}

TEST_P(JoinedJobTest, TestRunsCaseAfterCase) {
  for (const std::string name : {"a/", "b/", "c/"}) {
    outputs_.Write(name + "module.hlo", kSumModule);
    outputs_.Write(name + "case.json", R"({"replicas": 3, "partitions": 1})");
    outputs_.Write(name + "arg0.npy", IntegerFile("s32[2]", {1, 2}));
    outputs_.Write(name + "out0.npy", IntegerFile("s32[2]", {3, 6}));
    outputs_.Write(name + "out1.npy", IntegerFile("s32[2]", {-1, -2}));
  }
  for (const Ending& ending : RunTasks({"test", outputs_.Path()}, {"", ""})) {
    EXPECT_TRUE(ending.Printed({"3 passed, 0 failed"}));
  }
}

INSTANTIATE_TEST_SUITE_P(, JoinedJobTest, testing::Values("shm", "gloo"));

}  // namespace
}  // namespace xla_like
