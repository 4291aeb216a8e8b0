// Jobs whose tasks are late, dead, doubled or at odds before any rank has connected.

#include <csignal>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "xla_like/tests/clusters/tasks.h"

namespace xla_like {
namespace {

using StartUpTest = JobTest;

int Count(const Ending& ending, absl::string_view part) {
  return static_cast<int>(std::vector<std::string>(absl::StrSplit(ending.err, part)).size()) - 1;
}

// On a loaded machine, other waits may be long enough for a warning too.
TEST_F(StartUpTest, ALateTaskDrawsOneWarningAndTheJobSucceeds) {
  const Task early[] = {Start(0, {kFastBeats}), Start(1, {kFastBeats})};
  AwaitJoined(2);
  for (const Task& task : early) task->AwaitMessage("warning: after 1s, still at the barrier");
  absl::SleepFor(absl::Seconds(1.5));
  const Ending late = Start(2, {kFastBeats})->Wait();
  EXPECT_TRUE(late.status == 0 && absl::StrContains(late.out, "Ran on 3 ranks")) << late.err;
  for (const Task& task : early) {
    const Ending ending = task->Wait();
    EXPECT_EQ(ending.status, 0) << ending.err;
    EXPECT_EQ(Count(ending, "\"start\""), 1) << ending.err;
    EXPECT_GE(Count(ending, "task 2 (rank 2), which has not joined"), 1) << ending.err;
  }
}

TEST_F(StartUpTest, ATaskThatNeverStartsIsNamedAtTheDeadline) {
  num_tasks_ = 2;
  const Arguments flags = {kFastBeats, "--timeout=3s"};
  const Task lone_coordinator = Start(0, flags);
  address_ = FreeAddress();
  const Ending without_coordinator = Start(1, flags)->Wait();
  EXPECT_TRUE(LastMessage(without_coordinator)
                  .Complained({"cannot reach the coordinator (task 0, rank 0)"}));
  EXPECT_EQ(Count(without_coordinator, "warning: "), 1);
  EXPECT_TRUE(LastMessage(lone_coordinator->Wait())
                  .Complained({"timed out", "task 1 (ranks 1-2), which has not"}));
}

TEST_F(StartUpTest, ATaskKilledBeforeConnectingIsNamed) {
  const Task survivor = Start(0), victim = Start(1);
  AwaitJoined(2);
  kill(victim->pid(), SIGKILL);
  victim->Wait();
  EXPECT_TRUE(survivor->Wait().Complained({"task 1 (rank 1) died"}));
}

TEST_F(StartUpTest, OtherModulesOrSettingsAreRefusedEverywhere) {
  const std::string other = absl::StrReplaceAll(kSumModule, {{"negate", "abs"}});
  const std::pair<std::string, std::string> changes[] = {
      {other, "--seed=0"}, {kSumModule, "--seed=1"}, {kSumModule, "--reproducible"}};
  for (const auto& [module, flag] : changes) {
    std::vector<Task> tasks;
    for (const int id : {0, 2}) tasks.push_back(Start(id));
    AwaitJoined(2);
    module_ = module;
    tasks.push_back(Start(1, {flag}));
    module_ = kSumModule;
    for (const Task& task : tasks) {
      EXPECT_TRUE(task->Wait().Complained({"task 1 was refused", "it has \"", "the job has \""}));
    }
  }
}

TEST_F(StartUpTest, TwoTasksWithOneIdAreRefusedEverywhere) {
  for (const int doubled : {0, 1}) {
    const Task first = Start(0), second = Start(1);
    AwaitJoined(2);
    EXPECT_TRUE(Start(doubled)->Wait().Complained({doubled == 0 ? "another task 0" : "same id"}));
    // It comes when the job has failed already.
    const Task last = Start(2);
    for (const Task* task : {&first, &second, &last}) {
      EXPECT_TRUE((*task)->Wait().Complained({absl::StrCat("task ", doubled), "task id"}));
    }
  }
}

TEST_F(StartUpTest, ATaskLeftFromAnEarlierJobIsRefusedAlone) {
  const Task of_other_name = Start(1, {"--job_id=monday"});
  setenv("XLA_LIKE_TOKEN", "last week's", /*overwrite=*/1);
  const Task of_other_token = Start(2, {"--job_id=tuesday"});
  setenv("XLA_LIKE_TOKEN", Hosts::kToken, /*overwrite=*/1);
  const Task coordinator = Start(0, {"--job_id=tuesday"});
  EXPECT_TRUE(of_other_name->Wait().Complained({"monday", "tuesday", "earlier"}));
  EXPECT_TRUE(of_other_token->Wait().Complained({"XLA_LIKE_TOKEN"}));
  const Task others[] = {Start(1, {"--job_id=tuesday"}), Start(2, {"--job_id=tuesday"})};
  for (const Task& task : others) EXPECT_TRUE(task->Wait().Printed({}));
  EXPECT_TRUE(coordinator->Wait().Printed({}));
}

TEST_F(StartUpTest, ATaskThatCannotReadItsInputsTellsTheOthers) {
  for (const int unlucky : {0, 2}) {
    std::vector<Task> tasks(num_tasks_);
    for (const int id : {2 - unlucky, 1}) tasks[id] = Start(id);
    // It waits only a few seconds for the others.
    if (unlucky != 0) AwaitJoined(2);
    tasks[unlucky] = Start(unlucky, {"--inputs=nowhere"});
    for (const Task& task : tasks) EXPECT_TRUE(task->Wait().Complained({"nowhere"}));
  }
}

TEST_F(StartUpTest, SixtyFourTasksMeetWithinTheUsualLimitOfOpenFiles) {
  const ScratchFolder folder;
  folder.Write("sum.hlo", absl::StrReplaceAll(kSumModule, {{"=3", "=64"}}));
  setenv("FOLDER", folder.Path().c_str(), /*overwrite=*/1);
  // The hard limit too, or the command would raise the other.
  const std::string script = absl::StrCat(
      R"(ulimit -n 1024 && seq 0 63 | xargs -P 64 -I @@ xla_like/xla_like run "$FOLDER/sum.hlo" )",
      R"(--outputs "$FOLDER/out" --task_id @@ --num_nodes 64 >/dev/null --address )", address_);
  // NOLINTNEXTLINE(bugprone-command-processor)
  ASSERT_EQ(std::system(script.c_str()), 0);
  EXPECT_EQ(folder.Read("out/task0/out0.npy"), folder.Read("out/task63/out0.npy"));
  EXPECT_NE(folder.Read("out/task0/out1.npy"), folder.Read("out/task63/out1.npy"));
}

}  // namespace
}  // namespace xla_like
