// Jobs over several hosts: addresses, interfaces, the token, TLS and launchers.

#include "xla_like/tests/clusters/tasks.h"

namespace xla_like {
namespace {

int Shell(const std::string& script) {
  return std::system(script.c_str());  // NOLINT(bugprone-command-processor)
}

class NetworkTest : public JobTest {
 protected:
  void SetUp() override {
    XL_CREATE_HOSTS_OR_SKIP(hosts_, {.count = 2});
    address_ = Hosts::Ipv4(0) + ":7000";
    folder_.WriteArray<int32_t>("arg0.npy", "s32[3,2]", {1, 2, 10, 20, 100, 200});
  }

  // Tasks 0 and 2 are on the first host.
  std::vector<Task> StartSum(Arguments flags = {}) const {
    flags.insert(flags.end(), {"--inputs", folder_.Path(), "--outputs", folder_.Path()});
    return StartAll(flags);
  }

  void ExpectSums(const std::vector<Task>& tasks) const {
    for (int id = 0, own = 1; id < num_tasks_; ++id, own *= 10) {
      ASSERT_TRUE(tasks[id]->Wait().Printed({}));
      EXPECT_EQ(folder_.Read(absl::StrCat("task", id, "/out0.npy")),
                ScratchFolder::NpyBytes<int32_t>("s32[1,2]", {111, 222}));
      EXPECT_EQ(folder_.Read(absl::StrCat("task", id, "/out1.npy")),
                ScratchFolder::NpyBytes<int32_t>("s32[1,2]", {-own, -2 * own}));
    }
  }

  // A self-signed certificate, which is its own authority.
  std::string MakeTlsFolder(const std::string& name) const {
    const std::string path = folder_.Path(name);
    folder_.Write(name + "/ca.crt", "");
    setenv("TLS_FOLDER", path.c_str(), /*overwrite=*/1);
    EXPECT_EQ(
        Shell("cd \"$TLS_FOLDER\" && openssl req -x509 -newkey ec -pkeyopt "
              "ec_paramgen_curve:P-256 -nodes -subj /CN=xla-like -keyout tls.key -out tls.crt "
              "2>/dev/null && cp tls.crt ca.crt"),
        0);
    return path;
  }

  ScratchFolder folder_;
};

TEST_F(NetworkTest, EachTaskWritesItsOwnResultsOverEitherFamily) {
  for (const std::string& host : {Hosts::Ipv4(0), "[" + Hosts::Ipv6(0) + "]"}) {
    address_ = host + ":7000";
    for (const char* backend : {"auto", "tcp", "gloo"})
      ExpectSums(StartSum({"--backend", backend}));
  }
}

TEST_F(NetworkTest, BeyondLoopbackThereMustBeAToken) {
  unsetenv("XLA_LIKE_TOKEN");
  for (const Task& task : StartSum()) EXPECT_TRUE(task->Wait().Complained({"XLA_LIKE_TOKEN"}));
}

TEST_F(NetworkTest, AnUnknownInterfaceListsTheRealOnes) {
  for (const Task& task : StartSum({"--interface=ib0"})) {
    EXPECT_TRUE(task->Wait().Complained({"\"ib0\"", "eth0 (10.77.0.", "lo (127.0.0.1"}));
  }
}

TEST_F(NetworkTest, LoopbackIsRefusedAndAnInterfaceMendsIt) {
  const auto start = [&](const Arguments& flags) {
    std::vector<Task> tasks;
    for (int id = 0; id < num_tasks_; ++id) {
      address_ = (id == 0 ? "0.0.0.0" : Hosts::Ipv4(0)) + ":7000";
      tasks.push_back(Start(id, flags));
    }
    return tasks;
  };
  for (const Task& task : start({})) {
    EXPECT_TRUE(task->Wait().Complained({"task 0 would advertise", "127.0.0.1", "--interface"}));
  }
  for (const Task& task : start({"--interface", Hosts::kInterface})) {
    EXPECT_TRUE(task->Wait().Printed({"Ran on 3 ranks"}));
  }
}

TEST_F(NetworkTest, TlsAdmitsOnlyTheJobsCertificates) {
  const std::string ours = MakeTlsFolder("ours"), theirs = MakeTlsFolder("theirs");
  const Arguments flags = {"--tls", ours, "--inputs", folder_.Path(), "--outputs", folder_.Path()};
  std::vector<Task> tasks;
  tasks.push_back(Start(0, flags));
  const Task without = Start(1), untrusting = Start(1, {"--tls", theirs});
  EXPECT_TRUE(without->Wait().Complained({"TLS"}));
  EXPECT_TRUE(untrusting->Wait().Complained({"ca.crt"}));
  folder_.Write("theirs/ca.crt", folder_.Read("ours/ca.crt"));
  EXPECT_TRUE(Start(1, {"--tls", theirs})->Wait().Complained({"ca.crt"}));
  folder_.Write("theirs/tls.key", folder_.Read("ours/tls.key"));
  EXPECT_TRUE(Start(1, {"--tls", theirs})->Wait().Complained({"tls.key is not"}));
  for (const int id : {1, 2}) tasks.push_back(Start(id, flags));
  ExpectSums(tasks);
}

TEST_F(NetworkTest, MpichAndAnIndexedJobStartIt) {
  EXPECT_EQ(Shell("tests/clusters/launchers.sh mpich kubernetes"), 0);
}

}  // namespace
}  // namespace xla_like
