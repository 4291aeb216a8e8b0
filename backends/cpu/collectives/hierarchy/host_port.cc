#include "xla_like/backends/cpu/collectives/hierarchy/host_port.h"

#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "absl/strings/escaping.h"
#include "xla_like/core/os/net/socket_address.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"

namespace xla_like::hierarchy {
namespace {

using RankState = HostMemory::RankState;

constexpr std::chrono::milliseconds kSearchInterval{100};
// Keeps a flood of stray datagrams from holding a sleeper.
constexpr int kMostRingsTaken = 64;

absl::StatusOr<Descriptor> OpenDatagramSocket() {
  return Descriptor::FromCall(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                              "opening a Unix socket");
}

// It sends nothing. Datagrams that busy ranks leave unread count against their sender, which could
// then wake nobody.
bool IsGone(const RankState& rank) {
  const absl::StatusOr<Descriptor> probe = OpenDatagramSocket();
  const SocketAddress address = SocketAddress::OfUnixName(rank.bell.data());
  return probe.ok() && connect(probe->get(), address.get(), address.size()) != 0 &&
         errno == ECONNREFUSED;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HostPort>> HostPort::Open(std::shared_ptr<HostMemory> memory,
                                                         const network::Roster& roster, int self) {
  XL_ASSIGN_OR_RETURN(Descriptor bell, OpenDatagramSocket());
  XL_ASSIGN_OR_RETURN(const std::string random, RandomBytes());
  const std::string name = absl::BytesToHexString(random);
  const SocketAddress address = SocketAddress::OfUnixName(name);
  if (bind(bell.get(), address.get(), address.size()) != 0)
    return ErrnoError("naming a Unix socket");
  RankState& state = memory->rank(self);
  name.copy(state.bell.data(), state.bell.size() - 1);
  state.stage = RankState::kPresent;
  return std::unique_ptr<HostPort>(new HostPort(std::move(memory), roster, self, std::move(bell)));
}

HostPort::HostPort(std::shared_ptr<HostMemory> memory, network::Roster roster, int self,
                   Descriptor bell)
    : memory_(std::move(memory)),
      roster_(std::move(roster)),
      self_(self),
      bell_(std::move(bell)),
      peers_(roster_.size()) {}

HostPort::~HostPort() {
  if (own_state().stage == RankState::kFailed) return;
  own_state().stage = RankState::kLeft;
  for (int peer = 0; peer < roster_.size(); ++peer) Wake(peer);
}

std::byte* HostPort::Reserve(int peer, Channel channel) {
  const int lane = static_cast<int>(channel);
  const HostMemory::Queues& queues = memory_->queues(self_, peer);
  const uint32_t number = queues.sent[lane].load(std::memory_order_relaxed);
  uint32_t& released = peers_[peer].known_released[lane];
  if (number - released == HostMemory::kSlots) released = queues.released[lane].load();
  if (number - released == HostMemory::kSlots) {
    NoteAwaited(peer);
    return nullptr;
  }
  if (uint8_t& backed = peers_[peer].backed_slots[lane]; backed == number % HostMemory::kSlots) {
    const absl::Status status = memory_->BackSlot(self_, peer, channel, number);
    failure_.Update(WithContext(status, roster_.Describe(self_)));
    if (!status.ok()) return nullptr;
    ++backed;
  }
  return memory_->Slot(self_, peer, channel, number);
}

void HostPort::Send(int peer, Channel channel, int64_t bytes) {
  const int lane = static_cast<int>(channel);
  HostMemory::Queues& queues = memory_->queues(self_, peer);
  const uint32_t number = queues.sent[lane].load(std::memory_order_relaxed);
  queues.bytes[lane][number % HostMemory::kSlots] = static_cast<uint32_t>(bytes);
  queues.sent[lane] = number + 1;
  Wake(peer);
}

std::span<const std::byte> HostPort::Glance(int peer, Channel channel) const {
  const int lane = static_cast<int>(channel);
  const HostMemory::Queues& queues = memory_->queues(peer, self_);
  const uint32_t number = queues.released[lane].load(std::memory_order_relaxed);
  if (queues.sent[lane].load() == number) return {};
  return {memory_->Slot(peer, self_, channel, number),
          queues.bytes[lane][number % HostMemory::kSlots]};
}

std::span<const std::byte> HostPort::Peek(int peer, Channel channel) {
  const std::span<const std::byte> frame = Glance(peer, channel);
  if (frame.empty()) NoteAwaited(peer);
  return frame;
}

// A sender waits for a release only if all its slots are full.
void HostPort::Release(int peer, Channel channel) {
  const int lane = static_cast<int>(channel);
  HostMemory::Queues& queues = memory_->queues(peer, self_);
  const uint32_t number = queues.released[lane]++;
  if (queues.sent[lane].load() - number >= HostMemory::kSlots) Wake(peer);
}

bool HostPort::HasLeft(int peer) const { return memory_->rank(peer).stage == RankState::kLeft; }

absl::Status HostPort::failure() {
  if (!failure_.ok()) return failure_;
  const absl::Status death = any_awaited_ && Clock::now() >= next_search_ ? FindDeath() : failure_;
  const HostMemory::Failure& told = memory_->failure();
  return failure_ = told.written ? absl::Status(told.code, told.message.data()) : death;
}

absl::Status HostPort::FindDeath() {
  next_search_ = Clock::now() + kSearchInterval;
  any_awaited_ = false;
  for (int peer = 0; peer < roster_.size(); ++peer) {
    const auto present = [&] { return memory_->rank(peer).stage == RankState::kPresent; };
    // It may leave in between.
    if (std::exchange(peers_[peer].awaited, false) && present() && IsGone(memory_->rank(peer)) &&
        present()) {
      return absl::UnavailableError(absl::StrCat(roster_.Describe(peer), " of clique ",
                                                 roster_.clique().ToString(),
                                                 " is gone: its process has ended"));
    }
  }
  return absl::OkStatus();
}

void HostPort::Fail(const absl::Status& error) {
  if (HostMemory::Failure& told = memory_->failure(); !told.claimed.exchange(true)) {
    told.code = error.code();
    error.message().copy(told.message.data(), told.message.size() - 1);
    told.written = true;
  }
  own_state().stage = RankState::kFailed;
  for (int peer = 0; peer < roster_.size(); ++peer) Wake(peer);
}

void HostPort::Wake(int peer) const {
  RankState& state = memory_->rank(peer);
  if (state.sleepers.load() == 0 || state.rung.exchange(true)) return;
  const SocketAddress address = SocketAddress::OfUnixName(state.bell.data());
  if (sendto(bell_.get(), nullptr, 0, MSG_NOSIGNAL, address.get(), address.size()) < 0) {
    state.rung = false;
  }
}

bool HostPort::SilenceBell() {
  int rings = 0;
  while (rings < kMostRingsTaken && recv(bell_.get(), nullptr, 0, 0) >= 0) ++rings;
  return own_state().rung.exchange(false) || rings > 0;
}

}  // namespace xla_like::hierarchy
