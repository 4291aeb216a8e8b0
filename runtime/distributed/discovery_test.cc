#include "xla_like/runtime/distributed/discovery.h"

#include <cstdlib>
#include <map>

#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

using Environment = std::map<std::string, std::string>;

Environment operator+(Environment base, const Environment& changes) {
  for (const auto& [name, value] : changes) base[name] = value;
  return base;
}

absl::StatusOr<TaskOptions> Discover(const Environment& environment,
                                     const TaskSettings& settings = {}) {
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  absl::StatusOr<TaskOptions> task = DiscoverTask(settings);
  for (const auto& [name, value] : environment) unsetenv(name.c_str());
  return task;
}

// "ID/COUNT ADDRESS", with a Unix address cut to its "@".
std::string Summary(const Environment& environment, const TaskSettings& settings = {}) {
  const absl::StatusOr<TaskOptions> task = Discover(environment, settings);
  if (!task.ok()) return task.status().ToString();
  return absl::StrCat(task->id, "/", task->job.num_tasks, " ",
                      task->job.has_unix_address() ? "@" : task->job.address);
}

const Environment kToken = {{"XLA_LIKE_TOKEN", "sesame"}};
const Environment kOpenMpi = {{"OMPI_COMM_WORLD_RANK", "1"},
                              {"OMPI_COMM_WORLD_SIZE", "4"},
                              {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"},
                              {"PMIX_NAMESPACE", "prterun-a-7@1"}};
const Environment kSlurm = {{"SLURM_PROCID", "5"},         {"SLURM_STEP_NUM_TASKS", "8"},
                            {"SLURM_STEP_NUM_NODES", "2"}, {"SLURM_JOB_ID", "2"},
                            {"SLURM_STEP_ID", "3"},        {"SLURM_STEP_NODELIST", "n[08-09]"}};
const Environment kTorchrun = {{"RANK", "2"},
                               {"WORLD_SIZE", "6"},
                               {"LOCAL_WORLD_SIZE", "3"},
                               {"MASTER_ADDR", "fd00::1"},
                               {"MASTER_PORT", "29500"}};

TEST(DiscoveryTest, OneHostNeedsNothing) {
  EXPECT_EQ(Summary({}), "0/1 @");
  EXPECT_EQ(Summary(kOpenMpi), "1/4 @");
  EXPECT_EQ(Summary(kSlurm + Environment{{"SLURM_STEP_NUM_NODES", "1"}}), "5/8 @");
  EXPECT_EQ(Summary(kTorchrun + Environment{{"LOCAL_WORLD_SIZE", "6"}}), "2/6 @");
}

TEST(DiscoveryTest, TheTasksOfOneJobShareAnAddressWithNoOtherJob) {
  const auto address = [](const Environment& changes) {
    return Discover(kOpenMpi + changes).value().job.address;
  };
  EXPECT_EQ(address({}), address({{"OMPI_COMM_WORLD_RANK", "2"}}));
  EXPECT_NE(address({}), address({{"PMIX_NAMESPACE", "prterun-a-8@1"}}));
}

TEST(DiscoveryTest, SlurmAndTorchrunNameTheFirstHost) {
  EXPECT_EQ(Summary(kTorchrun + kToken), "2/6 [fd00::1]:29501");
  const std::pair<const char*, const char*> lists[] = {
      {"n[08-09]", "n08"}, {"a-1,b", "a-1"}, {"r[1,3]-n[7],x[1-2]", "r1-n7"}, {"n[4", "n4"}};
  for (const auto& [list, first] : lists) {
    EXPECT_EQ(Summary(kSlurm + kToken + Environment{{"SLURM_STEP_NODELIST", list}}),
              absl::StrCat("5/8 ", first, ":20125"));
  }
  // In a federation, the top bits of a job's id number its cluster.
  EXPECT_EQ(Summary(kSlurm + kToken + Environment{{"SLURM_JOB_ID", "3600000002"}}),
            "5/8 n08:20125");
}

TEST(DiscoveryTest, SeveralHostsNeedATokenAndARealAddress) {
  const Environment spread = kOpenMpi + Environment{{"OMPI_COMM_WORLD_LOCAL_SIZE", "2"}};
  EXPECT_TRUE(FailsWith(Discover(kSlurm).status(), {"XLA_LIKE_TOKEN"}));
  EXPECT_TRUE(FailsWith(Discover(spread + kToken).status(), {"Open MPI", "--address"}));
  EXPECT_TRUE(FailsWith(Discover(spread + kToken, {.address = "localhost:7"}).status(),
                        {"loopback", "--address"}));
  EXPECT_EQ(Summary(spread + kToken + Environment{{"XLA_LIKE_ADDRESS", "n1:7"}}), "1/4 n1:7");
}

TEST(DiscoveryTest, TheInnermostLauncherCounts) {
  const Environment pmi = {{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}};
  const TaskSettings settings = {.address = "n1:7"};
  EXPECT_EQ(Summary(kSlurm + kToken + kOpenMpi, settings), "1/4 n1:7");
  EXPECT_EQ(Summary(kSlurm + kToken + kTorchrun, settings), "2/6 n1:7");
  EXPECT_EQ(Summary(kSlurm + kToken + pmi, settings), "5/8 n1:7");
  EXPECT_EQ(Summary(kSlurm + kToken + pmi + Environment{{"MPI_LOCALNRANKS", "1"}}, settings),
            "1/2 n1:7");
}

TEST(DiscoveryTest, ABatchScriptOrALonePodIsNoTask) {
  EXPECT_EQ(Summary({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}, {"SLURM_JOB_ID", "2"}}),
            "0/1 @");
  EXPECT_EQ(Summary({{"JOB_COMPLETION_INDEX", "3"}}), "0/1 @");
}

TEST(DiscoveryTest, APodIsToldHowManyThereAre) {
  const Environment pod = {{"JOB_COMPLETION_INDEX", "3"}, {"XLA_LIKE_ADDRESS", "job-0.svc:7"}};
  EXPECT_EQ(Summary(pod, {.num_tasks = 4}), "3/4 job-0.svc:7");
  EXPECT_TRUE(Discover(pod + Environment{{"XLA_LIKE_NUM_NODES", "4"}}).value().job.await_name);
  EXPECT_TRUE(FailsWith(Discover(pod).status(), {"Kubernetes", "--num_nodes"}));
}

TEST(DiscoveryTest, TheUserComesFirst) {
  EXPECT_EQ(Summary(kOpenMpi, {.num_tasks = 1}), "0/1 @");
  EXPECT_EQ(Summary(kOpenMpi, {.task_id = 2, .num_tasks = 3, .address = "n1:7"}), "2/3 n1:7");
  EXPECT_EQ(Summary(kOpenMpi, {.task_id = 2, .address = "n1:7"}), "2/4 n1:7");
  EXPECT_TRUE(FailsWith(Discover(kOpenMpi, {.num_tasks = 2}).status(), {"is 2", "4 tasks"}));
  EXPECT_TRUE(FailsWith(Discover(kOpenMpi + Environment{{"OMPI_COMM_WORLD_SIZE", "x"}}).status(),
                        {"OMPI_COMM_WORLD_SIZE", "\"x\""}));
}

TEST(DiscoveryTest, SlurmsSwitchesAreTheLocation) {
  const Environment tree = kSlurm + kToken +
                           Environment{{"SLURM_TOPOLOGY_ADDR", "top.leaf.n08"},
                                       {"SLURM_TOPOLOGY_ADDR_PATTERN", "switch.switch.node"}};
  using Names = std::vector<std::string>;
  EXPECT_EQ(Discover(kSlurm + kToken).value().location, Names());
  EXPECT_EQ(Discover(tree).value().location, Names({"top", "leaf"}));
  EXPECT_EQ(Discover(tree + Environment{{"XLA_LIKE_LOCATION", "a"}}).value().location, Names{"a"});
}

}  // namespace
}  // namespace xla_like
