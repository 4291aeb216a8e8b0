// The ranks that a link joins.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_ROSTER_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_ROSTER_H_

#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xla_like/core/clique.h"

namespace xla_like::network {

// A link numbers its peers from 0, and its errors name them by their ranks in the clique.
class Roster {
 public:
  // Peer i is rank `members[i]`. Without members, the peers are all the ranks.
  explicit Roster(CliqueKey clique, std::vector<int> members = {})
      : clique_(std::move(clique)), members_(std::move(members)) {
    if (!members_.empty()) return;
    members_.resize(clique_.size());
    std::iota(members_.begin(), members_.end(), 0);
  }

  const CliqueKey& clique() const { return clique_; }
  int size() const { return static_cast<int>(members_.size()); }
  std::string Describe(int peer) const { return clique_.DescribeRank(members_[peer]); }

  // A roster whose peer i is this one's `peers[i]`.
  Roster Select(std::span<const int> peers) const {
    std::vector<int> members(peers.size());
    for (size_t i = 0; i < peers.size(); ++i) members[i] = members_[peers[i]];
    return Roster(clique_, std::move(members));
  }

 private:
  CliqueKey clique_;
  std::vector<int> members_;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_ROSTER_H_
