// Connecting, with strangers at the sockets.

#include <future>

#include "absl/time/clock.h"
#include "xla_like/backends/cpu/collectives/shm/local_socket.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/test_support.h"

namespace xla_like::shm {
namespace {

TEST(LocalSocketTest, ConnectingToAFullQueueEndsAtTheDeadline) {
  XL_ASSERT_OK_AND_ASSIGN(const LocalSocket listener, LocalSocket::Listen());
  XL_ASSERT_OK_AND_ASSIGN(const std::string name, listener.Name());
  absl::Status status;
  while (status.ok()) {
    status = LocalSocket::Connect(name, absl::Now() + absl::Milliseconds(5)).status();
  }
  EXPECT_TRUE(absl::IsDeadlineExceeded(status)) << status;
  XL_EXPECT_OK(listener.Accept(absl::InfinitePast()).status());
  XL_EXPECT_OK(LocalSocket::Connect(name, absl::InfinitePast()).status());
}

TEST(MeetingTest, StrangersNeitherJoinNorHarm) {
  const CollectivesOptions options = {.store = MakeInProcessStore(), .timeout = absl::Minutes(1)};
  const auto connect = [&](int rank) -> absl::Status {
    XL_ASSIGN_OR_RETURN(const auto shm, CreateCollectives("shm", options));
    XL_ASSIGN_OR_RETURN(const Communicators own,
                        shm->CreateCommunicators(CliqueKey::FirstDevices(2), {{RankId(rank)}}));
    return own[0]->Barrier().Await();
  };
  std::future<absl::Status> leader = std::async(std::launch::async, connect, 0);
  XL_ASSERT_OK_AND_ASSIGN(const std::string invitation,
                          options.store->Get("{0,1}0/shm", options.timeout));
  const auto call = [&] {
    return LocalSocket::Connect(invitation.substr(0, invitation.find(' ')), absl::InfinitePast());
  };
  XL_ASSERT_OK(call().status());
  XL_ASSERT_OK_AND_ASSIGN(const LocalSocket silent, call());
  XL_ASSERT_OK_AND_ASSIGN(const LocalSocket noisy, call());
  XL_ASSERT_OK(noisy.Send("garbage", {}, absl::InfinitePast()));
  XL_EXPECT_OK(connect(1));
  XL_EXPECT_OK(leader.get());
}

}  // namespace
}  // namespace xla_like::shm
