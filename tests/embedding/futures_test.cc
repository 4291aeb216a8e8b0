// The contract of ExecuteAsync.

#include <functional>
#include <thread>
#include <tuple>

#include "tests/embedding/support.h"

namespace xla_like::embedding {
namespace {

const std::string kEndless = Module("ROOT loop = s32[] while(x), condition=positive, body=same", R"(
positive { i = s32[] parameter(0) zero = s32[] constant(0) ROOT c = pred[] compare(i, zero), direction=GT }
same { i = s32[] parameter(0) ROOT j = s32[] multiply(i, i) })");

void Destroy(absl::StatusOr<LoadedExecutable>& loaded) { loaded = absl::NotFoundError(""); }

// Device 1 is late until the test issues on it.
class Futures : public testing::Test {
 protected:
  void SetUp() override {
    XL_ASSERT_OK_AND_ASSIGN(client_, Client::Create({.num_devices = 2}));
    XL_ASSERT_OK_AND_ASSIGN(sum_, Load(*client_, kSum));
    XL_ASSERT_OK_AND_ASSIGN(twice_, Load(*client_, kDouble));
  }
  LoadedDevice& Sum(int device) { return sum_->devices()[device]; }
  LoadedDevice& Twice(int device) { return twice_->devices()[device]; }

  const int32_t one_ = 1;
  int32_t a_ = 0, b_ = 0, c_ = 0;
  std::unique_ptr<Client> client_;
  absl::StatusOr<LoadedExecutable> sum_, twice_;
};

TEST_F(Futures, IssuingDoesNotWaitAndExecutablesOfADeviceRunInOrder) {
  const Future first = Issue(Sum(0), one_, a_), second = Issue(Twice(0), a_, b_);
  EXPECT_FALSE(first.IsReady() || second.IsReady());
  const Future peer = Issue(Sum(1), one_, c_);
  XL_ASSERT_OK(second.Await());
  EXPECT_TRUE(first.resolved());
  EXPECT_EQ(b_, 4);
  XL_EXPECT_OK(peer.Await());
}

TEST_F(Futures, ABlockingCallWaitsItsTurn) {
  const Future futures[] = {Issue(Sum(0), one_, a_), Issue(Sum(1), one_, c_)};
  const BufferView arguments[] = {{&a_, 4}}, results[] = {{&b_, 4}};
  XL_ASSERT_OK(Twice(0).Execute(arguments, results));
  EXPECT_EQ(b_, 4);
  XL_EXPECT_OK(AwaitAll(futures));
}

TEST_F(Futures, WorkIsDoneWithNobodyWaitingAlsoAfterManyPromptWaits) {
  for (int i = 0; i < 2000; ++i) XL_ASSERT_OK(Issue(Twice(0), one_, a_).Await());
  const Future unwatched = Issue(Sum(0), one_, a_);
  XL_ASSERT_OK(Notice(Issue(Sum(1), one_, b_)).get());
  EXPECT_EQ(b_, 2);
  XL_EXPECT_OK(unwatched.Await());
}

TEST_F(Futures, CallbacksMayIssueMoreAndDestroyTheExecutable) {
  std::promise<int> done;
  std::future<int> result = done.get_future();
  std::function<void(int)> step = [&](int count) {
    if (count < 100) {
      return Issue(Twice(0), one_, a_).OnReady([&, count](auto&) { step(count + 1); });
    }
    Destroy(twice_);
    Destroy(sum_);
    client_.reset();
    std::promise<int>(std::move(done)).set_value(a_);
  };
  // Held up behind the sum, so that this thread has left the executable before the chain starts.
  const Future gate = Issue(Sum(0), one_, b_);
  step(0);
  std::ignore = Issue(Sum(1), one_, c_);
  EXPECT_EQ(result.get(), 2);
  XL_EXPECT_OK(gate.Await());
}

TEST_F(Futures, ThreadsMayShareADevice) {
  std::vector<std::jthread> threads;
  for (int32_t first : {0, 1000, 2000}) {
    threads.emplace_back([this, first] {
      for (int32_t x = first, y = 0; x < first + 300; ++x) {
        const BufferView arguments[] = {{&x, 4}}, results[] = {{&y, 4}};
        XL_ASSERT_OK(x % 3 == 0   ? Twice(0).Execute(arguments, results)
                     : x % 3 == 1 ? Issue(Twice(0), x, y).Await()
                                  : Notice(Issue(Twice(0), x, y)).get());
        ASSERT_EQ(y, 2 * x);
      }
    });
  }
}

TEST_F(Futures, AbortResolvesAllThatIsPendingAndReachesThePeer) {
  auto running = Notice(Issue(Sum(0), one_, a_)), queued = Notice(Issue(Sum(0), one_, b_));
  Sum(0).Abort(absl::CancelledError("enough"));
  EXPECT_TRUE(FailsWith(running.get(), {"enough"}));
  EXPECT_TRUE(FailsWith(queued.get(), {"enough"}));
  EXPECT_TRUE(FailsWith(Issue(Sum(1), one_, c_).Await(), {"enough"}));
}

TEST_F(Futures, DestructionResolvesThemWithoutWaitingForWhatIsAhead) {
  const Future ahead = Issue(Sum(0), one_, a_), behind = Issue(Twice(0), a_, b_);
  Destroy(twice_);
  EXPECT_TRUE(behind.resolved() && absl::IsCancelled(behind.Await()));
  EXPECT_FALSE(ahead.IsReady());
  Destroy(sum_);
  client_.reset();
  EXPECT_TRUE(FailsWith(ahead.Await(), {"was destroyed"}));
}

TEST_F(Futures, WhatFollowsAFailureFailsUntilItIsLoadedAgain) {
  std::ignore = Sum(0).ExecuteAsync(DeviceBuffers());
  EXPECT_TRUE(FailsWith(Issue(Twice(0), one_, a_).Await(), {"an earlier", "expected 1 arguments"}));
  EXPECT_EQ(a_, 0);
  XL_ASSERT_OK_AND_ASSIGN(LoadedExecutable again, Load(*client_, kSum));
  EXPECT_EQ(*RunOnAll(again, 1), (std::vector{3, 3}));
}

TEST_F(Futures, ABlockingFailureEndsOnlyItsOwnExecutable) {
  EXPECT_FALSE(Sum(0).Execute(DeviceBuffers()).ok());
  EXPECT_EQ(*RunOnAll(*twice_, 1), (std::vector{2, 4}));
}

TEST_F(Futures, ATimeoutNamesTheLateRank) {
  // On a busy machine the execution may not even have begun.
  const absl::Status status = Issue(Sum(0), one_, a_, {absl::Milliseconds(20)}).Await();
  EXPECT_TRUE(absl::IsDeadlineExceeded(status)) << status;
  EXPECT_TRUE(FailsWith(status, {"rank 1"}) || FailsWith(status, {"was still"})) << status;
}

TEST_F(Futures, ATimeoutEndsAQueuedExecutionAndAnEndlessLoop) {
  XL_ASSERT_OK_AND_ASSIGN(LoadedExecutable endless, Load(*client_, kEndless));
  const Future ahead = Issue(Sum(0), one_, a_, {absl::InfiniteDuration()});
  auto queued = Notice(Issue(Twice(0), one_, b_, {absl::ZeroDuration()}));
  const BufferView arguments[] = {{&one_, 4}}, results[] = {{&c_, 4}};
  EXPECT_TRUE(FailsWith(endless.devices()[1].Execute(arguments, results, {absl::Milliseconds(1)}),
                        {"timed out after 1ms", "device 1 was still running"}));
  EXPECT_TRUE(FailsWith(queued.get(), {"timed out", "waiting for an earlier one"}));
  XL_EXPECT_OK(Issue(Sum(1), one_, c_).Await());
  XL_EXPECT_OK(ahead.Await());
}

TEST_F(Futures, OneFutureCoversAllDevicesAndHoldsTheirBuffers) {
  std::vector<DeviceBuffers> buffers(2);
  for (DeviceBuffers& own : buffers) {
    XL_ASSERT_OK_AND_ASSIGN(own, sum_->AllocateBuffers());
    own.arguments[0].As<int32_t>()[0] = 21;
  }
  XL_ASSERT_OK(Notice(sum_->ExecuteAsync(buffers)).get());
  EXPECT_EQ(buffers[1].results[0].As<int32_t>()[0], 42);
  Future last;
  for (int i = 0; i < 100; ++i) last = sum_->ExecuteAsync(buffers);
  buffers.clear();
  while (!last.IsReady()) std::this_thread::yield();
  XL_EXPECT_OK(last.Await());
  EXPECT_TRUE(FailsWith(sum_->ExecuteAsync(buffers).Await(), {"for 2 devices, found 0"}));
}

}  // namespace
}  // namespace xla_like::embedding
