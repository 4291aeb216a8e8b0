#include "xla_like/backends/cpu/collectives/hierarchy/host_port.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "xla_like/backends/cpu/collectives/hierarchy/hybrid_link.h"
#include "xla_like/core/test_support.h"

namespace xla_like::hierarchy {
namespace {

using enum network::Channel;

// As in tcp, a caller that sends or sleeps takes over the output that has not left yet.
struct BackloggedLink final : network::Link {
  void Send(int, network::Channel, int64_t) override { left_to_caller = true; }
  void Sleep(uint32_t, std::chrono::nanoseconds) override { left_to_caller = true; }
  void Rest() override { left_to_caller = false; }

  int64_t frame_bytes() const override { return 1000; }
  std::byte* Reserve(int, network::Channel) override { return nullptr; }
  std::span<const std::byte> Peek(int, network::Channel) override { return {}; }
  void Release(int, network::Channel) override {}
  bool HasLeft(int) const override { return false; }
  absl::Status failure() const override { return absl::OkStatus(); }
  void Fail(const absl::Status&) override {}
  WaitPolicy wait_policy() const override { return {}; }
  uint32_t TakeSleepTicket() override { return 0; }
  void ReturnSleepTicket() override {}
  void Wake() override {}

  bool left_to_caller = false;
};

class HostPortTest : public testing::Test {
 protected:
  void SetUp() override {
    XL_ASSERT_OK_AND_ASSIGN(Descriptor file, HostMemory::CreateFile(3, 1000));
    XL_ASSERT_OK_AND_ASSIGN(memory_, HostMemory::Map(std::move(file), 3, 1000));
    XL_ASSERT_OK_AND_ASSIGN(first_, HostPort::Open(memory_, roster_, 0));
    XL_ASSERT_OK_AND_ASSIGN(second_, HostPort::Open(memory_, roster_, 1));
  }

  bool Send(network::Channel channel, int bytes) {
    std::byte* frame = first_->Reserve(1, channel);
    if (frame == nullptr) return false;
    std::fill_n(frame, bytes, std::byte(bytes));
    first_->Send(1, channel, bytes);
    return true;
  }

  static bool TakeRing(HostPort& port) {
    pollfd bell = {port.bell(), POLLIN};
    return poll(&bell, 1, 0) == 1 && port.SilenceBell();
  }

  const network::Roster roster_{CliqueKey::FirstDevices(9), {2, 5, 7}};
  std::shared_ptr<HostMemory> memory_;
  std::unique_ptr<HostPort> first_, second_;
};

TEST_F(HostPortTest, AFullChannelHoldsUpNoOtherAndOutlivesItsSender) {
  for (int i = 1; i <= HostMemory::kSlots; ++i) ASSERT_TRUE(Send(kCollectives, i));
  EXPECT_FALSE(Send(kCollectives, 1));
  EXPECT_TRUE(Send(kMessages, 99));
  first_.reset();
  EXPECT_TRUE(second_->HasLeft(0));
  for (int i = 1; i <= HostMemory::kSlots; ++i) {
    EXPECT_TRUE(std::ranges::equal(second_->Peek(0, kCollectives), std::vector(i, std::byte(i))));
    second_->Release(0, kCollectives);
  }
  EXPECT_TRUE(second_->Peek(0, kCollectives).empty());
  XL_EXPECT_OK(second_->failure());
}

TEST_F(HostPortTest, RingsOnlyARankThatListens) {
  ASSERT_TRUE(Send(kMessages, 1));
  EXPECT_FALSE(TakeRing(*second_));
  second_->StartListening();
  while (Send(kMessages, 1)) EXPECT_TRUE(TakeRing(*second_));
  EXPECT_FALSE(TakeRing(*second_));
  first_->StartListening();
  second_->Release(0, kMessages);
  EXPECT_TRUE(TakeRing(*first_));
}

TEST_F(HostPortTest, LookingForDeathsLeavesNoRingWithABusyRank) {
  EXPECT_TRUE(first_->Peek(1, kMessages).empty());
  XL_EXPECT_OK(first_->failure());
  EXPECT_FALSE(TakeRing(*second_));
}

TEST_F(HostPortTest, AHybridLinkRestsTheNetworkAfterASleep) {
  auto network = std::make_unique<BackloggedLink>();
  const BackloggedLink& backlog = *network;
  const auto link = MakeHybridLink(std::move(first_), std::array{0, 1, 2}, std::move(network), 4);
  link->Send(3, kCollectives, 1);
  EXPECT_TRUE(link->Peek(1, kCollectives).empty());
  EXPECT_FALSE(backlog.left_to_caller);
  link->Sleep(link->TakeSleepTicket(), {});
  link->ReturnSleepTicket();
  link->Rest();
  EXPECT_FALSE(backlog.left_to_caller);
}

TEST_F(HostPortTest, PassesAFailureOn) {
  first_->Fail(absl::AbortedError("the reason"));
  first_.reset();
  EXPECT_FALSE(second_->HasLeft(0));
  EXPECT_EQ(second_->failure(), absl::AbortedError("the reason"));
}

TEST_F(HostPortTest, NamesAnAwaitedRankWhoseProcessHasEnded) {
  const pid_t child = fork();
  if (child == 0) {
    const auto never_closed = HostPort::Open(memory_, roster_, 2);
    _exit(never_closed.ok() ? 0 : 1);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  XL_EXPECT_OK(first_->failure());
  EXPECT_TRUE(first_->Peek(2, kMessages).empty());
  EXPECT_TRUE(FailsWith(first_->failure(), {"rank 7", "process has ended"}));
}

}  // namespace

}  // namespace xla_like::hierarchy
