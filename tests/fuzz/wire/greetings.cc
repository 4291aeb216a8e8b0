// What ranks say to one another as they connect. The only sockets are those made here.

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "tests/fuzz/wire/parsers.h"
#include "xla_like/backends/cpu/collectives/hierarchy/placement.h"
#include "xla_like/backends/cpu/collectives/shm/local_socket.h"
#include "xla_like/backends/cpu/collectives/shm/rendezvous.h"
#include "xla_like/backends/cpu/collectives/tcp/switchboard.h"

namespace xla_like::fuzz {
namespace {

constexpr int kRanks = 3;

class Doorkeeper final : public tcp::Switchboard::Owner {
 public:
  bool NeedsConnection(int /*peer*/) const override { return true; }
  void OnConnected(int /*peer*/, Descriptor /*socket*/) override {
    Require(false, "a caller got in without the token");
  }
  void OnCallFailed(int /*peer*/, int /*error*/) override {}
  void OnOutOfResources(const absl::Status& error) override { Require(error); }
};

// Returns what the listener says to a caller that sends `bytes`.
std::string Call(absl::string_view bytes) {
  static tcp::Switchboard board = Required(tcp::Switchboard::Listen(
      Required(SocketAddress::Parse("127.0.0.1", "0")), "token", 0, kRanks));
  const SocketAddress& address = board.endpoint().address;
  const Descriptor caller(socket(address.family(), SOCK_STREAM, 0));
  // A reset leaves no port waiting.
  const linger reset = {.l_onoff = 1, .l_linger = 0};
  setsockopt(caller.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  Require(connect(caller.get(), address.get(), address.size()) == 0, "cannot call the listener");
  send(caller.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  shutdown(caller.get(), SHUT_WR);
  Doorkeeper owner;
  for (int wait_ms = 10'000;; wait_ms = 0) {
    std::vector<pollfd> watched;
    board.Watch(watched);
    if (poll(watched.data(), watched.size(), wait_ms) <= 0) break;
    board.Serve(watched.data(), owner);
  }
  std::string answer(256, '\0');
  answer.resize(
      std::max<ssize_t>(recv(caller.get(), answer.data(), answer.size(), MSG_DONTWAIT), 0));
  return answer;
}

// Stands in for the other ranks. It greets the leader as soon as that says where it listens.
class GreetingStore final : public KeyValueStore {
 public:
  explicit GreetingStore(absl::string_view input) : script_(input) {}

  // For each guest: how many descriptors it sends, what follows the secret, and its next message.
  absl::Status Set(absl::string_view key, absl::string_view invitation) override {
    if (key != "id/shm") return absl::OkStatus();
    const std::pair<std::string, std::string> parts = absl::StrSplit(invitation, ' ');
    uint64_t secret = 0;
    Require(absl::SimpleAtoi(parts.second, &secret), "the invitation has no secret");
    while (!script_.done() && guests_.size() < kRanks) {
      const auto heap = Required(shm::SharedHeap::Create());
      const std::vector<int> descriptors(script_.Byte() % 3, heap->file().get());
      std::string greeting(reinterpret_cast<char*>(&secret), sizeof(secret));
      greeting += std::string(script_.Piece());
      const auto& guest = guests_.emplace_back(
          Required(shm::LocalSocket::Connect(parts.first, absl::InfiniteFuture())));
      guest.Send(greeting, descriptors, absl::InfinitePast()).IgnoreError();
      guest.Send(script_.Piece(), {}, absl::InfinitePast()).IgnoreError();
    }
    return absl::OkStatus();
  }
  absl::StatusOr<std::string> Get(absl::string_view /*key*/, absl::Duration /*limit*/) override {
    return absl::DeadlineExceededError("nothing is set");
  }

 private:
  Script script_;
  std::vector<shm::LocalSocket> guests_;
};

bool RunShmGreeting(absl::string_view input) {
  const CollectivesOptions options = {.store = std::make_shared<GreetingStore>(input)};
  const CliqueKey clique = CliqueKey::FirstDevices(kRanks);
  // All that will come is there before the leader looks.
  ConnectWatch watch(options, clique, absl::ZeroDuration());
  shm::Rendezvous rendezvous(Required(shm::SharedHeap::Create()));
  const absl::StatusOr<shm::Membership> membership =
      rendezvous.Join(clique, std::array{RankId(0)}, "id", options, watch);
  if (!membership.ok()) return false;
  Require(std::ranges::count(membership->processes, nullptr) == 0, "a rank has no process");
  return true;
}

// A hash of the algorithm, a set of ranks, a set of cores and a flag.
std::string ShmGuest(char ranks) {
  std::string introduction(8 + shm::kMaxRanksOnHost / 8 + sizeof(cpu_set_t) + 8, '\0');
  introduction[8] = ranks;
  return "\2" + Script::Piece(introduction) + Script::Piece("ready");
}

// Addresses are only read.
bool RunStoreEntry(absl::string_view text) {
  if (const auto endpoint = tcp::Endpoint::Parse(text); endpoint.ok()) {
    return tcp::Endpoint::Parse(endpoint->ToString()).ok();
  }
  const auto placement = hierarchy::Placement::Parse(text, 4);
  if (!placement.ok()) return false;
  for (int rank = 0; rank < 4; ++rank) {
    const std::vector<int> mates = placement->RanksOn(placement->HostOf(rank));
    Require(mates.front() == placement->HostOf(rank), "a host is not named by its lowest rank");
  }
  placement->NetworkSamples();
  placement->MakeTopology();
  return true;
}

}  // namespace

// A challenge, which any long greeting draws, has the form of a greeting and of a reply.
WireParser TcpGreeting() {
  return {[](absl::string_view input) { return !Call(input).empty(); },
          [] {
            const std::string challenge = Call(std::string(72, '\0'));
            return Strings{challenge + challenge};
          }};
}

WireParser ShmGreeting() {
  return {RunShmGreeting,
          [] {
            return Strings{ShmGuest(0b110), ShmGuest(0b100) + ShmGuest(0b10)};
          },
          // A rank beyond the clique, and a guest that speaks out of turn while another is missing.
          [] {
            return Strings{ShmGuest(0b1010), ShmGuest(0b10)};
          }};
}

WireParser StoreEntries() {
  return {RunStoreEntry, [] {
            return Strings{"127.0.0.1 7000 5ec2e7", "::1 1 00", "0 0 2 2", "0/0 0/1 2/2 2/2"};
          }};
}

}  // namespace xla_like::fuzz
