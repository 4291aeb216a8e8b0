// One rank's end of the frames that stay inside its host.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_PORT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_PORT_H_

#include <array>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/hierarchy/host_memory.h"
#include "xla_like/backends/cpu/collectives/network/roster.h"

namespace xla_like::hierarchy {

// The methods mean what those of Link do, but peers are numbered within the host.
//
// A rank sleeps in poll, as it waits for the network too. So its bell is a datagram socket, which
// takes one descriptor however many peers ring it. The socket goes when its process does, which is
// how a death is noticed.
class HostPort {
 public:
  using Channel = network::Channel;

  static absl::StatusOr<std::unique_ptr<HostPort>> Open(std::shared_ptr<HostMemory> memory,
                                                        const network::Roster& roster, int self);
  ~HostPort();

  std::byte* Reserve(int peer, Channel channel);
  void Send(int peer, Channel channel, int64_t bytes);
  std::span<const std::byte> Peek(int peer, Channel channel);
  std::span<const std::byte> Glance(int peer, Channel channel) const;
  void Release(int peer, Channel channel);
  bool HasLeft(int peer) const;

  absl::Status failure();
  void Fail(const absl::Status& error);

  // These are thread-safe. Between the first two, every change makes `bell` readable.
  void StartListening() { ++own_state().sleepers; }
  void StopListening() { --own_state().sleepers; }
  int bell() const { return bell_.get(); }
  // Says whether it had been rung.
  bool SilenceBell();

 private:
  using Clock = std::chrono::steady_clock;

  struct Peer {
    // What it had released at the last look, which saves reading its line for every frame.
    std::array<uint32_t, network::kNumChannels> known_released = {};
    std::array<uint8_t, network::kNumChannels> backed_slots = {};
    bool awaited = false;  // Since the last search for deaths.
  };

  HostPort(std::shared_ptr<HostMemory> memory, network::Roster roster, int self, Descriptor bell);

  HostMemory::RankState& own_state() const { return memory_->rank(self_); }
  void NoteAwaited(int peer) { any_awaited_ = peers_[peer].awaited = true; }
  void Wake(int peer) const;
  absl::Status FindDeath();

  const std::shared_ptr<HostMemory> memory_;
  const network::Roster roster_;
  const int self_;
  const Descriptor bell_;
  std::vector<Peer> peers_;
  bool any_awaited_ = false;
  Clock::time_point next_search_;
  absl::Status failure_;
};

}  // namespace xla_like::hierarchy

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_PORT_H_
