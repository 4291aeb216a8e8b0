// `xla_like test` must fail whatever is not a pass.

#include <csignal>

#include "xla_like/tests/command_process.h"
#include "xla_like/tests/modules.h"

namespace xla_like {
namespace {

class TestCommandTest : public testing::Test {
 protected:
  void WriteCase(const std::string& name, const std::string& module, bool expects_error = false) {
    cases_.Write(name + "/module.hlo", module);
    cases_.Write(name + "/case.json", absl::StrCat(R"({"replicas": 3, "partitions": 1, "error": )",
                                                   expects_error ? "true}" : "false}"));
  }

  void WriteSumCase(const std::string& name, int last_value) {
    WriteCase(name, kSumModule);
    cases_.WriteArray<int>(name + "/arg0.npy", "s32[3,2]", {1, 2, 3, 4, 5, 6});
    cases_.WriteArray<int>(name + "/out0.npy", "s32[3,2]", {9, 12, 9, 12, 9, 12});
    cases_.WriteArray<int>(name + "/out1.npy", "s32[3,2]", {-1, -2, -3, -4, -5, last_value});
  }

  ScratchFolder cases_;
  const Arguments test_ = {"test", cases_.Path()};
};

TEST_F(TestCommandTest, ShowsTheRankIndexAndValuesOfAMismatch) {
  WriteSumCase("right", -6);
  EXPECT_TRUE(RunCommand(test_).Printed({"1 passed, 0 failed\n"}));
  WriteSumCase("deep/wrong", 7);
  const Ending ending = RunCommand(test_);
  EXPECT_TRUE(ending.Printed({"out1 s32[2] on rank 2 at [1]: got -6, expected 7"}, 1));
  EXPECT_TRUE(ending.out.ends_with("\n1 passed, 1 failed\n"));
  EXPECT_TRUE(RunCommand({"test", cases_.Path(), "--json"})
                  .out.starts_with(R"({"passed": 1, "failed": 1, "cases": [)"));
}

TEST_F(TestCommandTest, AnErrorCasePassesOnlyIfItsModuleIsRefused) {
  WriteCase("refused", "HloModule m\nENTRY e { ROOT x = f32[] negate(y) }", true);
  WriteCase("valid", kSumModule, true);
  cases_.Write("no module/case.json", cases_.Read("valid/case.json"));
  EXPECT_TRUE(RunCommand(test_).Printed(
      {"refused: ", "module.hlo:2:", "an error was expected", "1 passed, 2 failed"}, 1));
}

TEST_F(TestCommandTest, IncompleteCasesFail) {
  cases_.Write("no settings/module.hlo", kSumModule);
  WriteCase("no arrays", kSumModule);
  WriteSumCase("extra result", -6);
  cases_.Write("extra result/out2.npy", "");
  EXPECT_TRUE(
      RunCommand(test_).Printed({"case.json", "arg0.npy", "out2.npy", "0 passed, 3 failed"}, 1));
}

TEST_F(TestCommandTest, NoCasesIsAFailure) {
  EXPECT_TRUE(RunCommand(test_).Complained({"no cases under"}));
}

TEST_F(TestCommandTest, AHangFailsEvenAnErrorCase) {
  WriteCase("endless", kEndlessModule, true);
  EXPECT_TRUE(
      RunCommand({"test", cases_.Path(), "--timeout=200ms"}).Printed({"0 passed, 1 failed"}, 1));
}

TEST_F(TestCommandTest, ACrashFailsOnlyItsCase) {
  WriteCase("a", kEndlessModule, true);
  WriteSumCase("b", -6);
  CommandProcess command(test_);
  kill(command.AwaitRanks(3).at(1), SIGKILL);
  EXPECT_TRUE(command.Wait().Printed({"rank 1 was killed", "1 passed, 1 failed"}, 1));
}

}  // namespace
}  // namespace xla_like
