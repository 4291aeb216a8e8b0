// What a link's callers and its own thread share: the peers, and what has become of them.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_PEER_TABLE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_PEER_TABLE_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/network/roster.h"
#include "xla_like/backends/cpu/collectives/tcp/gossip.h"
#include "xla_like/backends/cpu/collectives/tcp/stream.h"
#include "xla_like/backends/cpu/collectives/tcp/switchboard.h"

namespace xla_like::tcp {

struct Peer {
  explicit Peer(FramePool& pool) : stream(pool) {}

  Stream stream;
  std::optional<Endpoint> endpoint;
  bool wanted = false;   // It is in PeerTable::wanted.
  bool needed = false;   // It is a first neighbour, or an operation has turned to it.
  bool driven = false;   // A caller has used the stream since the last tick.
  bool called = false;   // It has been dialled since the last tick.
  bool settled = false;  // The stream's end has been dealt with.

  bool awaits_verdict = false;  // As in Switchboard.
  int call_error = 0;           // Of the latest call, as in Switchboard::Owner.
  int failed_calls = 0;
  uint64_t bytes_heard = 0;
  std::chrono::nanoseconds silence{0};
};

// All methods need the lock, and none waits.
struct PeerTable {
  PeerTable(network::Roster peer_names, int own_number, int64_t frame_bytes);

  void Want(int peer);
  void Connect(int peer, Descriptor socket);

  // Tells the peers, unless they have been told of another.
  void Announce(const absl::Status& error);
  void SetFailure(const absl::Status& error);
  // `what` goes on from the peer's name.
  void Lose(int peer, Liveness presence, const absl::Status& what);
  void SayFarewell();

  // Acts on control messages and on streams that have ended, and passes news on.
  void Review();

  const network::Roster roster;
  const int self;

  std::mutex mutex;  // Guards the rest.
  std::condition_variable changed;
  FramePool pool;
  std::deque<Peer> peers;  // The list itself never changes.
  // The peers, apart from this rank, that have or are to get a connection. It only grows.
  std::vector<int> wanted;
  Gossip gossip;
  bool leaving = false;
  absl::Status announced;
  absl::Status failure;  // Constant, and needs no lock, once `failed`.
  std::atomic<bool> failed = false;

 private:
  void SendFailure(Stream& stream);
  void SendFarewell(Stream& stream);
  void TellNews(int peer);
  void ReadControls(int peer);
  void Settle(int peer);
};

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_PEER_TABLE_H_
