#include "xla_like/runtime/distributed/coordinator.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/core/test_support.h"
#include "xla_like/runtime/distributed/coordinator_client.h"

namespace xla_like {
namespace {

constexpr absl::Duration kLong = absl::Seconds(30);
constexpr absl::Duration kShort = absl::Milliseconds(30);

template <typename Function>
auto Background(Function function) {
  auto result = std::async(std::launch::async, std::move(function));
  absl::SleepFor(absl::Milliseconds(10));
  return result;
}

class CoordinatorTest : public ::testing::Test {
 protected:
  void Start(int num_tasks, int num_joining) {
    options_.num_tasks = num_tasks;
    XL_ASSERT_OK_AND_ASSIGN(coordinator_, Coordinator::Start(options_));
    options_.address = coordinator_->address();
    for (int task = 0; task < num_joining; ++task) {
      XL_ASSERT_OK_AND_ASSIGN(tasks_.emplace_back(), CoordinatorClient::Join(options_, task));
    }
  }

  auto BlockedGet(int task) {
    return Background([this, task] { return tasks_[task]->Get("never", kLong).status(); });
  }
  auto BlockedBarrier(int task) {
    return Background([this, task] { return tasks_[task]->Barrier("start", kLong); });
  }

  JobOptions options_ = {.fingerprint = "module a", .token = "", .timeout = kLong};
  std::unique_ptr<Coordinator> coordinator_;
  std::vector<std::shared_ptr<CoordinatorClient>> tasks_;
};

TEST_F(CoordinatorTest, StoresAnyBytesOnce) {
  Start(2, 2);
  auto early = Background([&] { return tasks_[1]->Get("key", absl::InfiniteDuration()); });
  const std::string value = std::string("\0\xff", 2) + std::string(5 << 20, 'x');
  XL_ASSERT_OK(tasks_[0]->Set("key", value));
  EXPECT_TRUE(early.get().value() == value);
  EXPECT_TRUE(tasks_[0]->Get("key", absl::ZeroDuration()).value() == value);
  EXPECT_TRUE(absl::IsAlreadyExists(tasks_[1]->Set("key", "again")));
}

TEST_F(CoordinatorTest, GetTimesOutAndTheJobGoesOn) {
  Start(2, 1);
  const absl::Status status = tasks_[0]->Get("key", kShort).status();
  EXPECT_TRUE(absl::IsDeadlineExceeded(status));
  EXPECT_TRUE(FailsWith(status, {"\"key\"", "task 1 (never joined)"}));
  XL_EXPECT_OK(tasks_[0]->Set("key", ""));
}

TEST_F(CoordinatorTest, BarrierHoldsUntilAllArriveAndCanBeReused) {
  Start(2, 2);
  for (int round = 0; round < 3; ++round) {
    auto first = BlockedBarrier(0);
    EXPECT_EQ(first.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
    XL_EXPECT_OK(tasks_[1]->Barrier("start", kLong));
    XL_EXPECT_OK(first.get());
  }
}

TEST_F(CoordinatorTest, BarrierNamesTheMissingTasks) {
  Start(3, 2);
  EXPECT_TRUE(
      FailsWith(tasks_[0]->Barrier("start", kShort), {"start", "tasks 1, 2 (never joined)"}));
}

TEST_F(CoordinatorTest, BarrierFailsWhenATaskLeaves) {
  Start(2, 2);
  auto barrier = BlockedBarrier(0);
  tasks_[1]->Leave();
  EXPECT_TRUE(FailsWith(barrier.get(), {"task 1 left"}));
  EXPECT_TRUE(FailsWith(tasks_[1]->Set("key", ""), {"has left"}));
  XL_EXPECT_OK(tasks_[0]->Set("key", ""));
}

TEST_F(CoordinatorTest, AReportedErrorReachesEveryone) {
  Start(4, 3);
  std::promise<absl::Status> told;
  tasks_[0]->OnFailure([&](const absl::Status& error) { told.set_value(error); });
  auto get = BlockedGet(0);
  auto barrier = BlockedBarrier(1);
  tasks_[2]->ReportError(absl::NotFoundError("no such file"));
  const absl::Status expected = absl::NotFoundError("task 2 failed: no such file");
  EXPECT_EQ(get.get(), expected);
  EXPECT_EQ(barrier.get(), expected);
  EXPECT_EQ(told.get_future().get(), expected);
  EXPECT_EQ(CoordinatorClient::Join(options_, 3).status(), expected);
  EXPECT_EQ(coordinator_->AwaitDepartures(kLong), expected);
}

TEST_F(CoordinatorTest, ADeadTaskIsNamed) {
  // This style runs the test again in a new process, which finds the job through the environment.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  options_.num_tasks = 2;
  if (std::getenv("JOB_ADDRESS") == nullptr) {
    Start(2, 1);
    setenv("JOB_ADDRESS", options_.address.c_str(), 1);
  }
  options_.address = std::getenv("JOB_ADDRESS");
  auto join_and_die = [&] {
    const auto client = CoordinatorClient::Join(options_, 1);
    if (client.ok()) raise(SIGKILL);
  };
  EXPECT_EXIT(join_and_die(), ::testing::KilledBySignal(SIGKILL), "");
  unsetenv("JOB_ADDRESS");
  EXPECT_TRUE(FailsWith(BlockedGet(0).get(), {"task 1 died"}));
}

TEST_F(CoordinatorTest, RequestsFailWhenTheCoordinatorGoes) {
  Start(2, 2);
  auto get = BlockedGet(0);
  auto barrier = BlockedBarrier(1);
  coordinator_.reset();
  EXPECT_TRUE(FailsWith(get.get(), {"coordinator", "gone away"}));
  EXPECT_TRUE(FailsWith(barrier.get(), {"coordinator", "gone away"}));
}

TEST_F(CoordinatorTest, AwaitsDepartures) {
  Start(2, 2);
  tasks_[0].reset();
  EXPECT_TRUE(FailsWith(coordinator_->AwaitDepartures(kShort), {"task 1 to finish"}));
  tasks_[1].reset();
  XL_EXPECT_OK(coordinator_->AwaitDepartures(kLong));
}

TEST_F(CoordinatorTest, ATaskMayStartFirstAndIgnoresProxies) {
  Start(1, 0);
  setenv("grpc_proxy", "http://proxy.invalid:1", 1);
  coordinator_.reset();
  auto client = Background([&] { return CoordinatorClient::Join(options_, 0); });
  Start(1, 0);
  XL_EXPECT_OK(client.get().status());
  unsetenv("grpc_proxy");
}

TEST_F(CoordinatorTest, JoiningTimesOut) {
  Start(1, 0);
  coordinator_.reset();
  options_.timeout = kShort;
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(options_, 0).status(),
                        {"cannot reach", options_.address, "refused"}));
}

TEST_F(CoordinatorTest, ARefusalFailsAnIncompleteJob) {
  Start(3, 2);
  auto get = BlockedGet(0);
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(options_, 1).status(), {"already joined"}));
  EXPECT_TRUE(FailsWith(get.get(), {"task 1 was refused"}));
}

TEST_F(CoordinatorTest, ARefusalShowsBothSidesAndSparesACompleteJob) {
  Start(2, 2);
  JobOptions other = options_;
  other.fingerprint = "module b";
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(other, 1).status(), {"module a", "module b"}));
  other.num_tasks = 3;
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(other, 2).status(), {"expects 3", "has 2"}));
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(other, 3).status(), {"ids 0 to 2"}));
  XL_EXPECT_OK(tasks_[1]->Set("key", ""));
}

TEST_F(CoordinatorTest, StrangersNeitherJoinNorHarm) {
  options_.token = "sesame";
  Start(2, 1);
  for (const char* token : {"", "sesamo", "sesame2"}) {
    JobOptions stranger = options_;
    stranger.token = token;
    EXPECT_TRUE(FailsWith(CoordinatorClient::Join(stranger, 1).status(), {"XLA_LIKE_TOKEN"}));
  }
  const sockaddr_in address = {AF_INET, htons(coordinator_->port()), {htonl(INADDR_LOOPBACK)}};
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  ASSERT_EQ(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  ASSERT_EQ(write(fd, "garbage", 7), 7);
  XL_EXPECT_OK(CoordinatorClient::Join(options_, 1).status());
  XL_EXPECT_OK(tasks_[0]->Set("key", ""));
  coordinator_.reset();
  close(fd);
}

TEST_F(CoordinatorTest, APortIsNotShared) {
  Start(1, 0);
  EXPECT_TRUE(FailsWith(Coordinator::Start(options_).status(), {options_.address, "in use"}));
}

TEST_F(CoordinatorTest, RefusesBadAddresses) {
  for (const char* address : {"", "localhost", ":80", "::1:80", "localhost:x", "localhost:65536"}) {
    options_.address = address;
    EXPECT_TRUE(FailsWith(Coordinator::Start(options_).status(), {"HOST:PORT"})) << address;
  }
  options_.address = "0.0.0.0:0";
  EXPECT_TRUE(FailsWith(Coordinator::Start(options_).status(), {"XLA_LIKE_TOKEN"}));
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(options_, 0).status(), {"XLA_LIKE_TOKEN"}));
}

}  // namespace
}  // namespace xla_like
