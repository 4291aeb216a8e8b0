// How the command ends on wrong usage, bad input, signals and dying ranks.

#include <csignal>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "xla_like/io/json.h"
#include "xla_like/tests/command_process.h"
#include "xla_like/tests/modules.h"

namespace xla_like {
namespace {

TEST(UsageTest, WrongUsageIsStatusTwo) {
  const std::pair<Arguments, const char*> cases[] = {
      {{"ran"}, "'ran' is not a command"},
      {{"run"}, "MODULE is required"},
      {{"run", "-", "--input", "a"}, "not expected: --input a"},
      {{"run", "-", "--inputs", ""}, "--inputs: expected a path"},
      {{"run", "-", "--record", ""}, "--record: expected a path"},
      {{"run", "-", "--backend", "mpi"}, "gloo"},
      {{"run", "-", "--num_repeats", "0"}, "found '0'"},
      {{"run", "-", "--timeout", "30"}, "such as 500ms"},
      {{"run", "-", "--num_nodes", "2"}, "needs --address"},
      {{"run", "-", "--task_id", "1"}, "below --num_nodes"},
      {{"dump", "-", "--after", "nothing"}, "nothing"},
  };
  for (const auto& [arguments, reason] : cases) {
    EXPECT_TRUE(RunCommand(arguments).Complained({reason, "--help"}, 2));
  }
}

TEST(UsageTest, EveryCommandHasHelpWithExamples) {
  for (const std::string command : {"run", "test", "check", "dump"}) {
    EXPECT_TRUE(RunCommand({"--help"}).Printed({"  " + command + " "}));
    EXPECT_TRUE(RunCommand({command, "--help"}).Printed({"--json", "  xla_like " + command}));
    EXPECT_TRUE(RunCommand({"help", command}).Printed({"  xla_like " + command}));
  }
}

TEST(UsageTest, ATraceMayNotReplaceAnArgument) {
  ScratchFolder folder;
  folder.Write("arg0.npy", "mine");
  EXPECT_TRUE(
      RunCommand({"run", "-", "--inputs", folder.Path(), "--trace", folder.Path("arg0.npy")})
          .Complained({"would replace the input"}, 2));
}

TEST(BadInputTest, HloErrorsPointAtTheText) {
  const std::string text = absl::StrReplaceAll(kSumModule, {{"s32[2] negate", "s32[5] negate"}});
  for (const char* command : {"run", "check", "dump"}) {
    EXPECT_TRUE(RunCommand({command, "-"}, text)
                    .Complained({"<stdin>:10:", "minus = s32[5] negate(x)", "s32[2]"}));
  }
  EXPECT_TRUE(RunCommand({"run", "no such.hlo"}).Complained({"no such.hlo: No such file"}));
  EXPECT_TRUE(RunCommand({"run", "examples"}).Complained({"examples: Is a directory"}));
}

TEST(BadInputTest, JsonErrorsAreOneValue) {
  for (const char* extra : {"--profile", "--wrong"}) {
    const Ending ending = RunCommand({"run", "\"\xff\n.hlo", "--json", extra});
    XL_ASSERT_OK_AND_ASSIGN(const auto report, ParseJsonObject(ending.out));
    EXPECT_TRUE(report.contains("error"));
  }
}

TEST(BadInputTest, AWrongArrayKeepsEarlierOutputs) {
  const ScratchFolder folder;
  folder.WriteArray<float>("arg0.npy", "f32[2,1]", {1, 2});
  folder.Write("out0.npy", "earlier");
  EXPECT_TRUE(
      RunCommand({"run", "-", "--inputs", folder.Path(), "--outputs", folder.Path()}, kSumModule)
          .Complained({"arg0.npy", "f32[2,1]", "s32[3,2]"}));
  EXPECT_EQ(folder.Read("out0.npy"), "earlier");
}

TEST(BadInputTest, WhatCannotFitIsRefused) {
  EXPECT_TRUE(
      RunCommand({"run", "-"}, "HloModule m\nENTRY e { ROOT x = f32[9999999,999999] parameter(0) }")
          .Complained({"memory"}));
  EXPECT_TRUE(RunCommand({"run", "-", "--num_replicas=5000"},
                         "HloModule m\nENTRY e { ROOT x = u32[] replica-id() }")
                  .Complained({"5000 ranks", "1024"}));
}

class FaultTest : public testing::TestWithParam<const char*> {
 protected:
  ~FaultTest() override { EXPECT_TRUE(outputs_.List().empty()); }

  Arguments EndlessRun(const char* timeout = "5m") const {
    return {"run",       "-",
            "--backend", GetParam(),
            "--timeout", timeout,
            "--outputs", outputs_.Path("results"),
            "--trace",   outputs_.Path("trace.json")};
  }

  bool one_process() const { return std::string(GetParam()) == "threads"; }

  std::vector<pid_t> AwaitRunning(const CommandProcess& command) const {
    std::vector<pid_t> ranks = command.AwaitRanks(one_process() ? 1 : 3);
    // The checks hold at any moment; this makes the middle of the loop the likely one.
    absl::SleepFor(absl::Milliseconds(60));
    return ranks;
  }

  ScratchFolder outputs_;
};

TEST_P(FaultTest, SignalsLeaveNothing) {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    CommandProcess command(EndlessRun(), kEndlessModule);
    AwaitRunning(command);
    // A terminal sends Ctrl-C to the whole group.
    kill(signal == SIGINT ? -command.pid() : command.pid(), signal);
    EXPECT_TRUE(command.Wait().Printed({}, -signal));
  }
}

TEST_P(FaultTest, AKilledRankIsNamed) {
  for (const int rank : {0, one_process() ? 0 : 2}) {
    CommandProcess command(EndlessRun(), kEndlessModule);
    kill(AwaitRunning(command).at(rank), SIGKILL);
    EXPECT_TRUE(command.Wait().Complained(
        {one_process() ? "ranks 0-2" : absl::StrCat("rank ", rank), " was killed by signal 9"}));
  }
}

TEST_P(FaultTest, AnUnknownAlgorithmGivesOneMessage) {
  Arguments arguments = EndlessRun();
  arguments.push_back("--algorithm=magic");
  EXPECT_TRUE(RunCommand(arguments, kEndlessModule).Complained({"magic"}));
}

INSTANTIATE_TEST_SUITE_P(, FaultTest, testing::ValuesIn(kBackends));

TEST(JoinedJobFaultTest, ATaskLearnsThatAnotherWasKilled) {
  for (const int victim : {0, 1}) {
    const std::string address = FreeAddress();
    const auto task = [&](int id) -> Arguments {
      return {"run",       "-",     "--num_nodes=2", "--timeout=2s",
              "--address", address, "--task_id",     std::to_string(id)};
    };
    CommandProcess killed(task(victim), kEndlessModule);
    CommandProcess survivor(task(1 - victim), kEndlessModule);
    killed.AwaitRanks(1);
    absl::SleepFor(absl::Milliseconds(200));
    kill(killed.pid(), SIGKILL);
    killed.Wait();
    EXPECT_TRUE(survivor.Wait().Complained({victim == 0 ? " 0" : " 1"}));
  }
}

class FrozenRankTest : public FaultTest {};

TEST_P(FrozenRankTest, EndsAtTheTimeout) {
  CommandProcess command(EndlessRun("1s"), kEndlessModule);
  kill(AwaitRunning(command).at(1), SIGSTOP);
  EXPECT_TRUE(command.Wait().Complained({"timed out", "; no answer came from rank"}));
}

INSTANTIATE_TEST_SUITE_P(, FrozenRankTest, testing::Values("shm", "gloo"));

}  // namespace
}  // namespace xla_like
