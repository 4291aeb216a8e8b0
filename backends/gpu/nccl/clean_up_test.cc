// How communicators end, with two ranks in one process on the double.

#include <array>
#include <cstdlib>
#include <functional>
#include <thread>

#include "xla_like/backends/gpu/double/fake_nccl.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/key_value_store.h"
#include "xla_like/core/test_support.h"

namespace xla_like::gpu {
namespace {

using fake::NcclFaults;
using Connected = absl::StatusOr<std::unique_ptr<Communicator>>;

Connected Connect(const std::shared_ptr<KeyValueStore>& store, int rank) {
  XL_ASSIGN_OR_RETURN(const auto nccl, CreateCollectives("nccl", {.store = store, .gpu = rank}));
  XL_ASSIGN_OR_RETURN(Communicators own, nccl->CreateCommunicators(CliqueKey::FirstDevices(2),
                                                                   std::array{RankId(rank)}));
  return std::move(own[0]);
}

// Calls `between` once both ranks have tried to connect, and then destroys what they have.
void WithTwoRanks(const std::function<void(const absl::Status&)>& between) {
  setenv("XLA_LIKE_FAKE_GPUS", "2", /*overwrite=*/1);
  const std::shared_ptr<KeyValueStore> store = MakeInProcessStore();
  Connected first, second;
  std::thread connecting([&] { second = Connect(store, 1); });
  first = Connect(store, 0);
  connecting.join();
  between(first.ok() ? second.status() : first.status());
  const std::jthread ending([&] { second = nullptr; });
  first = nullptr;
}

// A process may use CUDA only if it does not fork afterwards, so each case has one of its own.
[[noreturn]] void ExitOnceAllAreFreed(bool is_as_expected) {
  for (int naps = 0; fake::CommunicatorsAlive() > 0 && naps < 30'000; ++naps) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::exit(is_as_expected && fake::CommunicatorsAlive() == 0 ? 0 : 1);
}

void ExitDuringSlowCleanUp() {
  bool is_connected = false;
  WithTwoRanks([&](const absl::Status& status) {
    is_connected = status.ok();
    NcclFaults::OfProcess().clean_up_time = std::chrono::milliseconds(3500);
  });
  std::exit(is_connected ? 0 : 1);
}

void FailToCopy() {
  NcclFaults::OfProcess().fails_to_copy = true;
  bool has_failed = false;
  WithTwoRanks(
      [&](const absl::Status& status) { has_failed = FailsWith(status, {"NCCL failed"}); });
  ExitOnceAllAreFreed(has_failed);
}

void DestroyAfterUnseenError() {
  bool is_connected = false;
  WithTwoRanks([&](const absl::Status& status) {
    is_connected = status.ok();
    NcclFaults::OfProcess().has_lost_peers = true;
  });
  ExitOnceAllAreFreed(is_connected);
}

TEST(CleanUpTest, TheExitWaitsForIt) {
  EXPECT_EXIT(ExitDuringSlowCleanUp(), testing::ExitedWithCode(0), "");
}

TEST(CleanUpTest, ACopyThatFailedIsFreedAfterItsParent) {
  EXPECT_EXIT(FailToCopy(), testing::ExitedWithCode(0), "");
}

TEST(CleanUpTest, ACommunicatorWithAnErrorIsFreed) {
  EXPECT_EXIT(DestroyAfterUnseenError(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace xla_like::gpu
