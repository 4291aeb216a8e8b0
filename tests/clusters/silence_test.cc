// Running jobs whose coordinator, or another task, dies, freezes or is cut off.

#include <csignal>

#include "xla_like/tests/clusters/tasks.h"

namespace xla_like {
namespace {

// The ranks never communicate, so only the coordinator's connections can tell what has happened.
constexpr char kBusyModule[] = R"(HloModule busy, replica_count=3
more {
  x = u32[] parameter(0)
  ranks = u32[] constant(3)
  ROOT always = pred[] compare(x, ranks), direction=LT
}
step {
  x = u32[] parameter(0)
  one = u32[] constant(1)
  ROOT y = u32[] xor(x, one)
}
ENTRY main {
  id = u32[] replica-id()
  one = u32[] constant(1)
  low = u32[] and(id, one)
  ROOT never = u32[] while(low), condition=more, body=step
})";

class SilenceTest : public JobTest {
 protected:
  void StartJob() {
    module_ = kBusyModule;
    tasks_ = StartAll({kFastBeats, "--backend=tcp"});
    AwaitJoined(num_tasks_);
    // The checks hold at any moment; this makes the middle of the loop the likely one.
    absl::SleepFor(absl::Milliseconds(100));
  }

  void ExpectOthersToBlame(int culprit, absl::string_view words) {
    const std::string name = absl::StrCat("rank ", culprit);
    for (int id = 0; id < num_tasks_; ++id) {
      if (id == culprit) continue;
      EXPECT_TRUE(LastMessage(tasks_[id]->Wait()).Complained({name, words})) << id;
    }
  }

  std::vector<Task> tasks_;
};

TEST_F(SilenceTest, TheCoordinatorDies) {
  StartJob();
  kill(tasks_[0]->pid(), SIGKILL);
  ExpectOthersToBlame(0, "the coordinator");
}

TEST_F(SilenceTest, TheCoordinatorFreezes) {
  StartJob();
  kill(-tasks_[0]->pid(), SIGSTOP);
  ExpectOthersToBlame(0, "frozen");
}

TEST_F(SilenceTest, ATaskFreezesAndFailsWhenItResumes) {
  StartJob();
  kill(-tasks_[1]->pid(), SIGSTOP);
  ExpectOthersToBlame(1, "frozen");
  kill(-tasks_[1]->pid(), SIGCONT);
  EXPECT_TRUE(LastMessage(tasks_[1]->Wait()).Complained({}));
}

TEST_F(SilenceTest, OnlyATasksCommandIsStopped) {
  StartJob();
  kill(tasks_[2]->pid(), SIGSTOP);
  ExpectOthersToBlame(2, "frozen");
}

TEST_F(SilenceTest, TheCoordinatorsHostIsCutOff) {
  XL_CREATE_HOSTS_OR_SKIP(hosts_, {.count = 3});
  address_ = Hosts::Ipv4(0) + ":7000";
  StartJob();
  XL_ASSERT_OK(hosts_->CutOff(0));
  ExpectOthersToBlame(0, "cut off");
  EXPECT_TRUE(LastMessage(tasks_[0]->Wait()).Complained({"cut off"}));
}

TEST_F(SilenceTest, AJobThatIsSuspendedAsAWholeGoesOn) {
  std::vector<Task> tasks(num_tasks_);
  for (const int id : {0, 1}) tasks[id] = Start(id, {kFastBeats});
  AwaitJoined(2);
  for (const int id : {0, 1}) kill(-tasks[id]->pid(), SIGSTOP);
  absl::SleepFor(absl::Seconds(2));
  for (const int id : {0, 1}) kill(-tasks[id]->pid(), SIGCONT);
  tasks[2] = Start(2, {kFastBeats});
  for (const Task& task : tasks) EXPECT_EQ(task->Wait().status, 0);
}

TEST(StoppedChildTest, IsNamedEvenBeforeItHasJoined) {
  CommandProcess command({"run", "-", kFastBeats}, kEndlessModule);
  kill(command.AwaitRanks(3).at(2), SIGSTOP);
  EXPECT_TRUE(LastMessage(command.Wait()).Complained({"rank 2", "frozen"}));
}

}  // namespace
}  // namespace xla_like
