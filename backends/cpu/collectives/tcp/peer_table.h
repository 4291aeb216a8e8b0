// What a link's callers and its own thread share.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_PEER_TABLE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_PEER_TABLE_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/network/roster.h"
#include "xla_like/backends/cpu/collectives/tcp/stream.h"
#include "xla_like/backends/cpu/collectives/tcp/switchboard.h"

namespace xla_like::tcp {

struct Peer {
  explicit Peer(FramePool& pool) : stream(pool) {}

  Stream stream;
  bool wanted = false;   // It is in PeerTable::wanted.
  bool driven = false;   // A caller has used the stream since the last tick.
  bool called = false;   // It has been dialled since the last tick.
  bool settled = false;  // The stream's end has been dealt with.
  std::optional<Endpoint> endpoint;

  int call_error = 0;  // Of the latest call, as in Switchboard::Owner.
  int failed_calls = 0;
  uint64_t bytes_heard = 0;
  std::chrono::nanoseconds silence{0};
};

struct PeerTable {
  PeerTable(network::Roster peer_names, int own_number, int64_t frame_bytes)
      : roster(std::move(peer_names)), self(own_number), pool(frame_bytes) {
    for (int peer = 0; peer < roster.size(); ++peer) peers.emplace_back(pool);
    peers[self].stream.OpenToSelf();
    peers[self].wanted = true;
  }

  const network::Roster roster;
  const int self;

  std::mutex mutex;  // Guards the rest.
  std::condition_variable changed;
  FramePool pool;
  std::deque<Peer> peers;
  // The peers, apart from this rank, that have or are to get a connection.
  std::vector<int> wanted;
  bool watch_all = false;  // The link's thread reads even the streams that a caller drives.
  std::optional<absl::Status> farewell;
  absl::Status failure;  // Constant, and needs no lock, once `failed`.
  std::atomic<bool> failed = false;
};

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_PEER_TABLE_H_
