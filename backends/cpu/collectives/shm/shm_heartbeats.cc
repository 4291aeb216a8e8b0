#include "xla_like/backends/cpu/collectives/shm/shm_heartbeats.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace xla_like::shm {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

}  // namespace

void ShmHeartbeats::ShowLife() { ++member_.control().board(member_.rank()).pulse; }

void ShmHeartbeats::Beat(absl::string_view bulletin) {
  Board& board = member_.control().board(member_.rank());
  ++board.edition;
  board.bytes = bulletin.size();
  for (size_t at = 0; at < bulletin.size(); at += kWord) {
    uint64_t word = 0;
    std::memcpy(&word, bulletin.data() + at, std::min(kWord, bulletin.size() - at));
    board.words[at / kWord].store(word, std::memory_order_release);
  }
  ++board.edition;
}

// The writer may be frozen or dead halfway, so a torn copy is dropped and not tried again.
void ShmHeartbeats::ReadBoard(int rank, std::string& bulletin) {
  const Board& board = member_.control().board(rank);
  const uint64_t edition = board.edition.load();
  if (edition % 2 != 0 || edition == peers_[rank].edition) return;
  std::string copy(std::min<size_t>(board.bytes.load(), kMaxBulletinBytes), '\0');
  for (size_t at = 0; at < copy.size(); at += kWord) {
    const uint64_t word = board.words[at / kWord].load(std::memory_order_acquire);
    std::memcpy(copy.data() + at, &word, std::min(kWord, copy.size() - at));
  }
  if (board.edition.load() != edition) return;
  peers_[rank].edition = edition;
  bulletin = std::move(copy);
}

Liveness ShmHeartbeats::PresenceOf(int rank, absl::Duration elapsed) {
  Peer& peer = peers_[rank];
  if (peer.presence >= Liveness::kLeft) return peer.presence;
  if (member_.HasDeparted(rank)) return Liveness::kLeft;
  const uint64_t pulse = member_.control().board(rank).pulse.load();
  if (std::exchange(peer.pulse, pulse) != pulse || member_.among_threads()) {
    peer.silence = absl::ZeroDuration();
    return Liveness::kAlive;
  }
  if (member_.HasDied(rank)) return Liveness::kDead;
  peer.silence += elapsed;
  return peer.silence >= member_.silence_limit() ? Liveness::kSilent : Liveness::kAlive;
}

void ShmHeartbeats::Listen(std::span<PeerNews> news) {
  ShowLife();
  // A long gap means that this process was stopped too, as when a whole job is suspended.
  const Clock::time_point now = Clock::now();
  const absl::Duration elapsed = std::min(absl::FromChrono(now - std::exchange(last_listen_, now)),
                                          member_.silence_limit() / 4);
  for (int rank = 0; rank < member_.num_ranks(); ++rank) {
    if (rank == member_.rank()) continue;
    news[rank].presence = peers_[rank].presence = PresenceOf(rank, elapsed);
    any_gone_ |= news[rank].presence >= Liveness::kLeft;
    ReadBoard(rank, news[rank].bulletin);
  }
}

}  // namespace xla_like::shm
