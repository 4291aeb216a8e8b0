// Heartbeats through the clique's memory: each rank has a counter and a bulletin board.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_HEARTBEATS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_HEARTBEATS_H_

#include <chrono>
#include <vector>

#include "absl/time/time.h"
#include "xla_like/backends/cpu/collectives/heartbeats.h"
#include "xla_like/backends/cpu/collectives/shm/member.h"

namespace xla_like::shm {

class ShmHeartbeats final : public Heartbeats {
 public:
  explicit ShmHeartbeats(const Member& member) : member_(member), peers_(member.num_ranks()) {}

  void ShowLife() override;
  void Beat(absl::string_view bulletin) override;
  void Listen(std::span<PeerNews> news) override;

  // As of the last Listen.
  bool IsGone(int peer) const { return any_gone_ && peers_[peer].presence >= Liveness::kLeft; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Peer {
    Liveness presence = Liveness::kAlive;
    uint64_t pulse = 0;
    uint64_t edition = 0;
    absl::Duration silence;
  };

  Liveness PresenceOf(int rank, absl::Duration elapsed);
  void ReadBoard(int rank, std::string& bulletin);

  const Member& member_;
  bool any_gone_ = false;
  std::vector<Peer> peers_;
  Clock::time_point last_listen_ = Clock::now();
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_HEARTBEATS_H_
