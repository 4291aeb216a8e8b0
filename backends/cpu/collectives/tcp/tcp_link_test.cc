#include "xla_like/backends/cpu/collectives/tcp/tcp_link.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <thread>

#include "absl/time/clock.h"
#include "xla_like/backends/cpu/collectives/network/listening_address.h"
#include "xla_like/backends/cpu/collectives/tcp/connect.h"
#include "xla_like/core/os/net/test_support.h"
#include "xla_like/core/test_support.h"

namespace xla_like::tcp {
namespace {

using enum Liveness;

bool Eventually(const std::function<bool()>& condition) {
  for (const absl::Time end = absl::Now() + absl::Seconds(30); absl::Now() < end;) {
    if (condition()) return true;
    absl::SleepFor(absl::Milliseconds(1));
  }
  return false;
}

absl::Status AwaitFailure(const TcpLink& link) {
  Eventually([&] { return !link.failure().ok(); });
  return link.failure();
}

void SendText(TcpLink& link, int peer, absl::string_view text) {
  std::memcpy(link.Reserve(peer, Channel::kMessages), text.data(), text.size());
  link.Send(peer, Channel::kMessages, std::ssize(text));
  link.Rest();
}

std::string ReceiveText(TcpLink& link, int peer) {
  if (!Eventually([&] { return !link.Peek(peer, Channel::kMessages).empty(); })) return "nothing";
  const std::span<const std::byte> frame = link.Peek(peer, Channel::kMessages);
  std::string text(reinterpret_cast<const char*>(frame.data()), frame.size());
  link.Release(peer, Channel::kMessages);
  return text;
}

// A rank that takes calls and then says nothing, as if frozen. Its destruction is a death.
class MuteRank final : Switchboard::Owner {
 public:
  MuteRank(const CollectivesOptions& options, int self, int size)
      : board_(
            *Switchboard::Listen(*network::ListeningAddress(options), options.token, self, size)) {}

  std::string address() const { return board_.endpoint().ToString(); }

 private:
  bool NeedsConnection(int) const override { return true; }
  void OnConnected(int, Descriptor socket) override { sockets_.push_back(std::move(socket)); }
  void OnCallFailed(int, int) override {}
  void OnOutOfResources(const absl::Status&) override {}

  Switchboard board_;
  std::vector<Descriptor> sockets_;
  std::jthread thread_{[this](const std::stop_token& stop) {
    for (std::vector<pollfd> watched; !stop.stop_requested(); watched.clear()) {
      board_.Watch(watched);
      poll(watched.data(), watched.size(), 5);
      board_.Serve(watched.data(), *this);
    }
  }};
};

class TcpLinkTest : public ::testing::Test {
 protected:
  // Links for all of `size` ranks but the `others`, which publish their own addresses.
  absl::Status Connect(int size, const std::vector<int>& others = {}) {
    std::vector<int> own(size);
    std::iota(own.begin(), own.end(), 0);
    for (int rank : others) std::erase(own, rank);
    XL_ASSIGN_OR_RETURN(TcpLinks made, ConnectLinks(Exchange(size), own));
    links_.resize(size);
    for (size_t i = 0; i < own.size(); ++i) links_[own[i]] = std::move(made[i]);
    news_.assign(size, std::vector<PeerNews>(size));
    return absl::OkStatus();
  }

  network::AddressExchange Exchange(int size) {
    return {options_, network::Roster(CliqueKey::FirstDevices(size)), "test", "", watch_};
  }

  std::unique_ptr<MuteRank> StartMuteRank(int rank, int size, const CollectivesOptions& options) {
    auto mute = std::make_unique<MuteRank>(options, rank, size);
    XL_EXPECT_OK(Exchange(size).Publish(rank, mute->address()));
    return mute;
  }

  const PeerNews& NewsOf(int peer, int listener) {
    links_[listener]->heartbeats()->Listen(news_[listener]);
    return news_[listener][peer];
  }

  // `lost` is named by all the others, who go on hearing of one another.
  void ExpectLost(int lost, Liveness presence, absl::string_view how) {
    for (const auto& link : links_) {
      if (link == nullptr) continue;
      EXPECT_TRUE(FailsWith(AwaitFailure(*link), {absl::StrCat("rank ", lost, " of clique"), how}));
      link->heartbeats()->Beat("afterwards");
    }
    for (int rank = 0; rank < links_.size(); ++rank) {
      for (int peer = 0; rank != lost && peer < links_.size(); ++peer) {
        EXPECT_TRUE(Eventually([&] {
          const PeerNews& news = NewsOf(peer, rank);
          return peer == lost ? news.presence == presence
                              : news.presence == kAlive && news.bulletin == "afterwards";
        })) << rank
            << " of " << peer;
      }
    }
  }

  CollectivesOptions options_ = {
      .store = MakeInProcessStore(), .address = PrivateLoopbackHost(), .token = "the token"};
  const CliqueKey clique_;
  ConnectWatch watch_{options_, clique_, absl::Seconds(30)};
  TcpLinks links_;
  std::vector<std::vector<PeerNews>> news_;
};

TEST_F(TcpLinkTest, ConnectsATreeAndThenOnlyWhomItNeeds) {
  XL_ASSERT_OK(Connect(16));
  auto count_ends = [&] {
    int ends = 0;
    for (const auto& link : links_) ends += link->CountConnections();
    return ends;
  };
  EXPECT_EQ(count_ends(), 2 * 15);
  SendText(*links_[9], 14, "hello");
  EXPECT_EQ(ReceiveText(*links_[14], 9), "hello");
  EXPECT_EQ(count_ends(), 2 * 16);
}

TEST_F(TcpLinkTest, RanksThatCallEachOtherAtOnceShareOneConnection) {
  constexpr int kSize = 8;
  XL_ASSERT_OK(Connect(kSize));
  for (int from = 0; from < kSize; ++from) {
    for (int to = 0; to <= from; ++to) {
      SendText(*links_[from], to, "down");
      if (to < from) SendText(*links_[to], from, "up");
    }
  }
  for (int to = 0; to < kSize; ++to) {
    for (int from = 0; from < kSize; ++from) {
      EXPECT_EQ(ReceiveText(*links_[to], from), from < to ? "up" : "down");
    }
    EXPECT_EQ(links_[to]->CountConnections(), kSize - 1);
  }
}

TEST_F(TcpLinkTest, AllThatWasSentOutlivesASenderThatHadNoConnection) {
  XL_ASSERT_OK(Connect(3));
  const std::string text(links_[1]->frame_bytes(), 'x');
  for (int frame = 0; frame < Stream::kWindow; ++frame) SendText(*links_[1], 2, text);
  links_[1].reset();
  for (int frame = 0; frame < Stream::kWindow; ++frame) {
    EXPECT_TRUE(ReceiveText(*links_[2], 1) == text);
  }
  EXPECT_TRUE(Eventually([&] { return links_[2]->HasLeft(1); }));
  XL_EXPECT_OK(links_[2]->failure());
}

TEST_F(TcpLinkTest, RanksMayLeaveWhileOthersGoOn) {
  XL_ASSERT_OK(Connect(12));
  {
    std::vector<std::jthread> leavers(10);
    for (int rank = 0; rank < 10; ++rank) {
      leavers[rank] = std::jthread([this, rank] { links_[rank].reset(); });
    }
  }
  for (int rank = 0; rank < 10; ++rank) {
    EXPECT_TRUE(Eventually([&] { return NewsOf(rank, 11).presence == kLeft; }));
    EXPECT_TRUE(Eventually([&] {
      return links_[10]->Peek(rank, Channel::kMessages).empty() && links_[10]->HasLeft(rank);
    }));
  }
  SendText(*links_[10], 11, "still here");
  EXPECT_EQ(ReceiveText(*links_[11], 10), "still here");
  for (int rank : {10, 11}) XL_EXPECT_OK(links_[rank]->failure());
}

TEST_F(TcpLinkTest, ADeathReachesRanksThatWereNeverConnectedToIt) {
  auto mute = StartMuteRank(1, 8, options_);
  XL_ASSERT_OK(Connect(8, {1}));
  mute.reset();
  ExpectLost(1, kDead, "died");
}

TEST_F(TcpLinkTest, ASilentRankIsNamedAndIdleOnesAreNot) {
  options_.silence_limit = absl::Seconds(4);
  const auto mute = StartMuteRank(0, 6, options_);
  XL_ASSERT_OK(Connect(6, {0}));
  ExpectLost(0, kSilent, "silent for 4s");
}

TEST_F(TcpLinkTest, ARankThatDiesWhileConnectingIsNamed) {
  StartMuteRank(1, 3, options_);
  EXPECT_TRUE(FailsWith(Connect(3, {1}), {"rank 1", "has died or left"}));
}

TEST_F(TcpLinkTest, SoItIsWhileItsOnlyNeighbourIsLate) {
  StartMuteRank(2, 3, options_);
  EXPECT_TRUE(FailsWith(Connect(3, {0, 2}), {"rank 2", "has died or left"}));
}

TEST_F(TcpLinkTest, ARankWithAnotherTokenCannotJoin) {
  const auto mute = StartMuteRank(0, 2, {.token = "another token"});
  EXPECT_TRUE(FailsWith(Connect(2, {0}), {"rank 0", "another job token"}));
}

TEST_F(TcpLinkTest, StrangersNeitherJoinNorHarm) {
  XL_ASSERT_OK(Connect(3));
  XL_ASSERT_OK_AND_ASSIGN(const Endpoint target, Endpoint::Parse(links_[2]->address()));
  const int before = DescriptorsInUse();
  std::vector<Descriptor> strangers(200);
  for (int i = 0; i < strangers.size(); ++i) {
    strangers[i] = CallAsStranger(target.address, std::string(i % 4 * i, static_cast<char>(i)));
    ASSERT_GE(strangers[i].get(), 0);
  }
  // Once the last has been dropped, the link holds none of them.
  std::array<char, 256> answer;
  while (recv(strangers.back().get(), answer.data(), answer.size(), 0) > 0) continue;
  EXPECT_LE(DescriptorsInUse(), before + strangers.size() + 1);
  // Another job's rank 1, with the right address but not the token.
  XL_ASSERT_OK_AND_ASSIGN(const auto outsider, TcpLink::Open({}, Exchange(3).roster(), 1));
  XL_ASSERT_OK(outsider->Meet(2, links_[2]->address()));
  SendText(*outsider, 2, "from outside");
  EXPECT_TRUE(FailsWith(AwaitFailure(*outsider), {"another job token"}));

  SendText(*links_[1], 2, "from inside");
  EXPECT_EQ(ReceiveText(*links_[2], 1), "from inside");
  for (const auto& link : links_) XL_EXPECT_OK(link->failure());
}

TEST_F(TcpLinkTest, WorksOverIpv6) {
  options_.address = "::1";
  const absl::Status connected = Connect(2);
  if (FailsWith(connected, {"cannot listen at ::1"})) GTEST_SKIP() << connected;
  XL_ASSERT_OK(connected);
  SendText(*links_[0], 1, "hello");
  EXPECT_EQ(ReceiveText(*links_[1], 0), "hello");
}

TEST_F(TcpLinkTest, UnfitAddressesAreRefused) {
  auto open = [&](const CollectivesOptions& options) {
    return TcpLink::Open(options, Exchange(1).roster(), 0).status();
  };
  EXPECT_TRUE(FailsWith(open({.address = "192.0.2.1"}), {"192.0.2.1", "needs a job token"}));
  EXPECT_TRUE(FailsWith(open({.address = "::", .token = "t"}), {"one interface"}));
  EXPECT_TRUE(FailsWith(open({.address = "eth0", .token = "t"}), {"eth0", "not a numeric"}));
}

// UBSan needs free descriptors for its own checks.
#ifndef __SANITIZE_ADDRESS__
TEST_F(TcpLinkTest, RunningOutOfDescriptorsSaysWhatWasNeeded) {
  XL_ASSERT_OK(Connect(3));
  rlimit original;
  getrlimit(RLIMIT_NOFILE, &original);
  const rlimit tight = {8, original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &tight);
  SendText(*links_[1], 2, "hello");
  const absl::Status status = AwaitFailure(*links_[2]);
  setrlimit(RLIMIT_NOFILE, &original);
  EXPECT_TRUE(FailsWith(status, {"rank 1", "Too many open files", "5 descriptors", "8 in all"}));
}
#endif

}  // namespace
}  // namespace xla_like::tcp
