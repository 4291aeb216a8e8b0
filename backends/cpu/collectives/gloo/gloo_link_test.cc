#include "xla_like/backends/cpu/collectives/gloo/gloo_link.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <future>

#include "xla_like/backends/cpu/collectives/network/listening_address.h"
#include "xla_like/backends/cpu/collectives/tcp/connect.h"
#include "xla_like/core/test_support.h"

namespace xla_like::network {
namespace {

const SocketAddress kLoopback = ListeningAddress({}).value();

class GlooLinkTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const AddressExchange exchange(options_, Roster(clique_), "", "", watch_);
    XL_ASSERT_OK_AND_ASSIGN(tcp::TcpLinks watchers, tcp::ConnectLinks(exchange, {{0, 1}}));
    for (int rank : {0, 1}) {
      links_[rank] = std::make_unique<GlooLink>(clique_, rank);
      links_[rank]->SetWatcher(std::move(watchers[rank]));
      XL_ASSERT_OK(links_[rank]->Listen(kLoopback));
    }
  }

  void Start(int rank) {
    const std::string& address = links_[1 - rank]->AddressFor(rank);
    XL_ASSERT_OK(links_[rank]->StartConnecting({address, address}));
  }

  void Connect() {
    for (int rank : {0, 1}) Start(rank);
    for (int rank : {0, 1}) XL_ASSERT_OK(links_[rank]->AwaitConnected(watch_));
  }

  const CollectivesOptions options_ = {.store = MakeInProcessStore()};
  const CliqueKey clique_ = CliqueKey::FirstDevices(2);
  ConnectWatch watch_{options_, clique_, absl::Seconds(30)};
  std::array<std::unique_ptr<GlooLink>, 2> links_;
};

TEST_F(GlooLinkTest, ConnectingTimesOutAndNamesThePeer) {
  Start(0);
  ConnectWatch brief(options_, clique_, absl::Milliseconds(30));
  EXPECT_TRUE(FailsWith(links_[0]->AwaitConnected(brief), {"timed out", "rank 1"}));
}

TEST_F(GlooLinkTest, AFailureEndsConnecting) {
  Start(0);
  links_[1]->Fail(absl::AbortedError("the reason"));
  EXPECT_TRUE(FailsWith(links_[0]->AwaitConnected(watch_), {"the reason"}));
}

TEST_F(GlooLinkTest, SocketsHaveLargeBuffersAndCloseOnExec) {
  Connect();
  int sockets = 0;
  for (int fd = 3; fd < 100; ++fd) {
    int bytes = 0;
    socklen_t length = sizeof(bytes);
    if (getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, &length) != 0) continue;
    EXPECT_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    sockets += bytes > 2 * (192 << 10) - 1;
  }
  EXPECT_GE(sockets, 4);
}

TEST_F(GlooLinkTest, AllThatWasSentOutlivesTheSender) {
  Connect();
  // More than a socket holds, and in both directions, so that rank 0 leaves with frames unread.
  const int64_t bytes = links_[0]->frame_bytes();
  for (int rank : {1, 0}) {
    for (int frame = 0; frame < FrameSlots::kSlots; ++frame) {
      std::memset(links_[rank]->Reserve(1 - rank, Channel::kMessages), frame, bytes);
      links_[rank]->Send(1 - rank, Channel::kMessages, bytes);
    }
  }
  links_[0].reset();
  EXPECT_TRUE(links_[1]->HasLeft(0));
  for (int frame = 0; frame < FrameSlots::kSlots; ++frame) {
    const std::vector<std::byte> expected(bytes, std::byte(frame));
    const std::span<const std::byte> found = links_[1]->Peek(0, Channel::kMessages);
    ASSERT_EQ(found.size(), bytes);
    EXPECT_EQ(std::memcmp(found.data(), expected.data(), bytes), 0);
    links_[1]->Release(0, Channel::kMessages);
  }
  XL_EXPECT_OK(links_[1]->failure());
}

// The default action of SIGPIPE would end the test.
TEST(GlooMeshTest, WritingToAClosedConnectionRaisesNoSignal) {
  std::signal(SIGPIPE, SIG_DFL);
  for (int round = 0; round < 20; ++round) {
    std::vector<std::byte> memory(1 << 16);
    std::array<std::unique_ptr<GlooMesh>, 2> meshes;
    std::array<std::string, 2> addresses;
    for (int rank : {0, 1}) {
      XL_ASSERT_OK_AND_ASSIGN(meshes[rank], GlooMesh::Create(rank, 2, kLoopback));
      XL_ASSERT_OK_AND_ASSIGN(addresses[rank], meshes[rank]->Listen(1 - rank, memory, memory));
      meshes[rank]->Hurry(true);
    }
    auto other =
        std::async(std::launch::async, [&] { return meshes[1]->Connect(0, addresses[0]); });
    XL_ASSERT_OK(meshes[0]->Connect(1, addresses[1]));
    XL_ASSERT_OK(other.get());
    auto closed = std::async(std::launch::async, [&] { meshes[1]->Close(); });
    while (closed.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      for (int i = 0; i < 20; ++i) meshes[0]->Put(1, 0, 64);
    }
    EXPECT_FALSE(meshes[0]->AwaitPut(1));
    meshes[0]->Close();
  }
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_TRUE(sigisemptyset(&blocked));
  EXPECT_EQ(std::signal(SIGPIPE, SIG_DFL), SIG_DFL);
}

}  // namespace
}  // namespace xla_like::network
