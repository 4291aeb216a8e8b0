// The thread that looks after a link's connections, whatever its rank is doing.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_ATTENDANT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_ATTENDANT_H_

#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/tcp/peer_table.h"
#include "xla_like/backends/cpu/collectives/tcp/socket_bell.h"
#include "xla_like/backends/cpu/collectives/tcp/switchboard.h"

namespace xla_like::tcp {

// It makes and takes calls, sends heartbeats, finds dead and silent peers, passes failures on, and
// moves the frames of streams that no caller is driving. Data on a driven stream does not wake it.
// Only it closes sockets.
class Attendant final : private Switchboard::Owner {
 public:
  // `on_change` is called on the thread, without the table's lock.
  Attendant(PeerTable& table, Switchboard switchboard, std::chrono::nanoseconds longest_silence,
            std::function<void()> on_change);
  ~Attendant() override;

  absl::Status Start();
  const Endpoint& endpoint() const { return switchboard_.endpoint(); }

  // Makes the thread look at the table again.
  void Nudge() const { bell_.Ring(); }

 private:
  using Clock = std::chrono::steady_clock;

  bool NeedsConnection(int peer) const override;
  void OnConnected(int peer, Descriptor socket) override;
  void OnCallFailed(int peer, int error) override;
  void OnOutOfResources(const absl::Status& error) override;

  void Run();
  void DialWanted();
  void WatchStreams();
  void ServeStreams();
  void Tick(std::chrono::nanoseconds elapsed);
  void CountSilence(int peer, std::chrono::nanoseconds elapsed);
  bool IsLeftToCaller(const Peer& peer) const;

  PeerTable& table_;
  Switchboard switchboard_;
  const std::chrono::nanoseconds longest_silence_;
  const std::function<void()> on_change_;
  SocketBell bell_;
  std::thread thread_;
  bool stopping_ = false;  // Guarded by the table's lock.

  std::vector<pollfd> watched_;  // The bell, the first `num_watched_` wanted peers, and the calls.
  size_t num_watched_ = 0;
  std::chrono::nanoseconds since_heartbeat_{0};
};

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_ATTENDANT_H_
