// What a rank has heard of every peer, and which peers it passes that on to.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_GOSSIP_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_GOSSIP_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "xla_like/backends/cpu/collectives/heartbeats.h"

namespace xla_like::tcp {

// News travels along a binomial tree. A rank whose parent is gone hangs on its nearest living
// ancestor, or else on the lowest living rank, so the living stay connected. Not thread-safe.
class Gossip {
 public:
  Gossip(int self, int num_peers);

  Liveness presence(int peer) const { return entries_[peer].news.presence; }
  const std::vector<int>& neighbours() const { return neighbours_; }

  void Post(absl::string_view bulletin);
  // A presence only ever moves further from kAlive.
  void SetPresence(int peer, Liveness presence);
  // Takes in what Tell or About has made at `teller`.
  void Hear(int teller, absl::string_view message);

  // Up to `most_bytes` of what `listener` has not been told; empty if there is nothing.
  std::string Tell(int listener, size_t most_bytes);
  std::string About(int peer) const;
  // Copies what has changed since the last call.
  void CopyTo(std::span<PeerNews> news);

 private:
  struct Entry {
    PeerNews news;
    uint64_t version = 0;     // Of the bulletin, counted by its author.
    uint64_t changed_at = 0;  // By `clock_`.
    int teller = -1;          // A peer that knows all of this already.
    uint64_t told_until = 0;  // The peer has been told of the changes up to here.
  };

  void MarkChanged(int peer, int teller);
  void FindNeighbours();

  const int self_;
  std::vector<Entry> entries_;
  std::vector<int> neighbours_;
  uint64_t clock_ = 0;
  uint64_t copied_until_ = 0;
};

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_GOSSIP_H_
