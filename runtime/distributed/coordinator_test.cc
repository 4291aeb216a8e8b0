#include "xla_like/runtime/distributed/coordinator.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/os/net/test_support.h"
#include "xla_like/core/test_support.h"
#include "xla_like/runtime/distributed/coordinator_client.h"
#include "xla_like/runtime/distributed/credentials.h"

namespace xla_like {
namespace {

constexpr absl::Duration kLong = absl::Seconds(30);
constexpr absl::Duration kShort = absl::Milliseconds(30);
constexpr char kHttp2Preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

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

  SocketAddress Address() const { return SocketAddress::Resolve(options_.address)->front(); }

  JobOptions options_ = {
      .address = FreeAddress(), .fingerprint = "module a", .token = "", .timeout = kLong};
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
  EXPECT_TRUE(FailsWith(status, {"\"key\"", "task 1 (rank 1), which has not joined"}));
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
  EXPECT_TRUE(FailsWith(tasks_[0]->Barrier("start", kShort),
                        {"start", "task 1 (rank 1) and task 2 (rank 2), which has not joined"}));
}

TEST_F(CoordinatorTest, BarrierFailsWhenATaskLeaves) {
  Start(2, 2);
  auto barrier = BlockedBarrier(0);
  tasks_[1]->Leave();
  EXPECT_TRUE(FailsWith(barrier.get(), {"task 1 (rank 1) left"}));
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
  const absl::Status expected = absl::NotFoundError("task 2 (rank 2) failed: no such file");
  EXPECT_EQ(get.get(), expected);
  EXPECT_EQ(barrier.get(), expected);
  EXPECT_EQ(told.get_future().get(), expected);
  EXPECT_EQ(CoordinatorClient::Join(options_, 3).value()->Get("never", kLong).status(), expected);
  tasks_.clear();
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
  EXPECT_TRUE(FailsWith(BlockedGet(0).get(), {"task 1 (rank 1) died"}));
}

TEST_F(CoordinatorTest, OnlyTheCliquesOfALostTaskFail) {
  options_.num_ranks = 6;
  Start(3, 3);
  tasks_[0]->ExpectFrom(CliqueKey({DeviceId(0), DeviceId(4)}), "with 2");
  tasks_[0]->ExpectFrom(CliqueKey({DeviceId(0), DeviceId(3)}), "with 1");
  auto spared = Background([&] { return tasks_[0]->Get("with 1/key", kLong).status(); });
  auto doomed = Background([&] { return tasks_[0]->Get("with 2/key", kLong).status(); });
  tasks_[2]->ReportError(absl::InternalError("gone"));
  EXPECT_TRUE(FailsWith(doomed.get(), {"task 2 (ranks 4-5) failed"}));
  XL_EXPECT_OK(tasks_[1]->Set("with 1/key", ""));
  XL_EXPECT_OK(spared.get());
}

TEST_F(CoordinatorTest, ATaskThatLeavesIsMissedUnlessItHasConnected) {
  Start(3, 3);
  for (const int task : {0, 1}) tasks_[task]->ExpectFrom(CliqueKey::FirstDevices(3), "all");
  tasks_[1]->Leave();
  EXPECT_TRUE(absl::IsDeadlineExceeded(tasks_[0]->Get("all/key", kShort).status()));
  tasks_[2]->Leave();
  EXPECT_TRUE(FailsWith(tasks_[0]->Get("all/key", kLong).status(), {"task 2 (rank 2) left"}));
}

TEST_F(CoordinatorTest, SurvivorsGoOn) {
  Start(3, 3);
  tasks_[2]->ReportError(absl::InternalError("gone"));
  for (const int task : {0, 1}) XL_ASSERT_OK(tasks_[task]->OutliveFailures());
  auto get = Background([&] { return tasks_[0]->Get("key", kLong).status(); });
  XL_EXPECT_OK(tasks_[1]->Set("key", ""));
  XL_EXPECT_OK(get.get());
  auto barrier = BlockedBarrier(0);
  EXPECT_EQ(barrier.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  XL_EXPECT_OK(tasks_[1]->Barrier("start", kLong));
  XL_EXPECT_OK(barrier.get());
}

TEST_F(CoordinatorTest, AnObserverSeesTheTasksAndCountsForNothing) {
  Start(3, 2);
  tasks_[1]->Leave();
  XL_ASSERT_OK_AND_ASSIGN(auto observer,
                          CoordinatorClient::Observe({.address = options_.address, .token = ""}));
  XL_ASSERT_OK_AND_ASSIGN(const std::vector<TaskState> states, observer->ListTasks());
  ASSERT_EQ(states.size(), 3);
  EXPECT_EQ(states[0].presence, TaskState::kPresent);
  EXPECT_EQ(states[1].presence, TaskState::kLeft);
  EXPECT_EQ(states[2].presence, TaskState::kAbsent);
  observer->ReportError(absl::InternalError("of no account"));
  observer.reset();
  EXPECT_TRUE(absl::IsDeadlineExceeded(tasks_[0]->Get("key", kShort).status()));
}

TEST_F(CoordinatorTest, ATaskOfAnotherJobIsRefusedWithoutHarm) {
  options_.job_id = "today";
  options_.round = 1;
  Start(2, 1);
  JobOptions stale = options_;
  stale.round = 0;
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(stale, 1).status(), {"gone on without it"}));
  stale.job_id = "yesterday";
  EXPECT_TRUE(FailsWith(CoordinatorClient::Join(stale, 1).status(), {"yesterday", "today"}));
  auto barrier = BlockedBarrier(0);
  XL_EXPECT_OK(CoordinatorClient::Join(options_, 1).value()->Barrier("start", kLong));
  XL_EXPECT_OK(barrier.get());
}

TEST_F(CoordinatorTest, ATaskOfALaterRoundWaitsForItsCoordinator) {
  Start(1, 1);
  ++options_.round;
  auto early = Background([job = options_] { return CoordinatorClient::Join(job, 0).status(); });
  tasks_.clear();
  coordinator_.reset();
  Start(1, 0);
  XL_EXPECT_OK(early.get());
}

TEST_F(CoordinatorTest, SoDoesATaskWhosePredecessorHasFinished) {
  Start(1, 1);
  tasks_.clear();
  options_.fingerprint = "module b";
  auto early = Background([job = options_] { return CoordinatorClient::Join(job, 0).status(); });
  coordinator_.reset();
  Start(1, 0);
  XL_EXPECT_OK(early.get());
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
  EXPECT_TRUE(FailsWith(coordinator_->AwaitDepartures(kShort), {"task 1 (rank 1) to finish"}));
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
  const int before = DescriptorsInUse();
  const std::string garbage(4096, '\xff');
  const std::string openings[] = {"", "P", garbage};
  std::vector<Descriptor> strays(300);
  for (size_t i = 0; i < strays.size(); ++i) {
    strays[i] = CallAsStranger(Address(), openings[i % std::size(openings)]);
    ASSERT_GE(strays[i].get(), 0);
  }
  // Once the last has been dropped, the coordinator holds none of them.
  char byte = 0;
  EXPECT_LE(recv(strays.back().get(), &byte, 1, 0), 0);
  EXPECT_LE(DescriptorsInUse(), before + strays.size() + 1);
  for (Descriptor& stray : strays) stray = CallAsStranger(Address(), kHttp2Preface + garbage);
  XL_EXPECT_OK(CoordinatorClient::Join(options_, 1).status());
  XL_EXPECT_OK(tasks_[0]->Set("key", ""));
}

TEST_F(CoordinatorTest, DropsIdleGrpcClientsButNoTask) {
  Start(2, 1);
  // The preface and an empty frame of settings, after which gRPC waits for ever.
  const std::string opening = kHttp2Preface + std::string("\0\0\0\4\0\0\0\0\0", 9);
  const timeval patience = {.tv_sec = 30};
  char answer[256];
  std::vector<Descriptor> idlers(100);
  for (Descriptor& idler : idlers) {
    idler = CallAsStranger(Address(), opening);
    setsockopt(idler.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    ASSERT_GT(recv(idler.get(), answer, sizeof(answer), 0), 0);
  }
  ssize_t got = 1;
  while (got > 0) got = recv(idlers[0].get(), answer, sizeof(answer), 0);
  EXPECT_EQ(got, 0) << "the oldest has not been dropped";
  XL_EXPECT_OK(CoordinatorClient::Join(options_, 1).status());
  XL_EXPECT_OK(tasks_[0]->Set("key", ""));
}

TEST(ProofTest, ServesOnceAndOnlyForItsChallenge) {
  coordination::ProofChecker checker("sesame", "challenge");
  const std::string proof = coordination::ProveToken("sesame", "challenge").value();
  EXPECT_FALSE(absl::StrContains(proof, "sesame"));
  EXPECT_TRUE(checker.Accept(proof));
  EXPECT_FALSE(checker.Accept(proof));
  EXPECT_FALSE(checker.Accept(coordination::ProveToken("sesame", "an earlier one").value()));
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
