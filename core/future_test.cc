#include "xla_like/core/future.h"

#include <atomic>
#include <thread>

#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

TEST(Future, CopiesAndCallbacksSeeOneResult) {
  Promise promise = Promise::Create();
  const Future future = promise.future();
  int calls = 0;
  const auto count = [&](const absl::Status& status) {
    calls += absl::IsAborted(status) ? 1 : 100;
  };
  future.OnReady(count);
  EXPECT_FALSE(future.IsReady());
  promise.Set(absl::AbortedError("stop"));
  future.OnReady(count);
  EXPECT_EQ(calls, 2);
  EXPECT_TRUE(FailsWith(Future(future).Await(), {"stop"}));
}

TEST(Future, ADroppedOrReplacedPromiseFailsIt) {
  EXPECT_TRUE(absl::IsCancelled(Future([] { return Promise::Create().future(); }()).Await()));
  Promise promise = Promise::Create();
  const Future replaced = promise.future();
  promise = Promise::Create();
  EXPECT_TRUE(absl::IsCancelled(replaced.Await()));
  EXPECT_FALSE(promise.future().IsReady());
}

TEST(Future, ACallbackThatRacesWithTheResultRunsOnce) {
  std::atomic<int> calls = 0;
  for (int round = 1; round <= 300; ++round) {
    Promise promise = Promise::Create();
    const Future future = promise.future();
    std::thread setter([&] { promise.Set(absl::OkStatus()); });
    future.OnReady([&](const absl::Status&) { ++calls; });
    XL_EXPECT_OK(future.Await());
    setter.join();
    ASSERT_EQ(calls, round);
  }
}

TEST(Future, AwaitAllGivesTheFirstError) {
  const Future futures[] = {{}, absl::AbortedError("first"), absl::AbortedError("second")};
  EXPECT_TRUE(FailsWith(AwaitAll(futures), {"first"}));
}

}  // namespace
}  // namespace xla_like
