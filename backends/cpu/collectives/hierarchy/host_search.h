// Finds which ranks of a clique share a host, by trying.
//
// A caller goes through the ranks below its own, and knocks at the Unix socket of each that leads a
// host. If none answers, it leads a host itself. Sockets have random names, so only a process that
// can really share memory answers. The caller with rank 0 collects the outcomes for everybody.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_SEARCH_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_SEARCH_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/hierarchy/placement.h"
#include "xla_like/backends/cpu/collectives/network/address_exchange.h"
#include "xla_like/backends/cpu/collectives/shm/local_socket.h"

namespace xla_like::hierarchy {

class HostSearch {
 public:
  // `exchange` covers the whole clique. Both arguments outlive the search.
  HostSearch(const network::AddressExchange& exchange, std::span<const int> own_ranks);

  absl::StatusOr<Placement> Run();

  // These follow Run. The leader hands one descriptor to all the other callers on its host.
  bool leads() const { return host_ == first_rank_; }
  absl::Status HandOut(const Descriptor& file) const;
  absl::StatusOr<Descriptor> AwaitHandOut() const;

 private:
  // What a rank publishes. Only a leader has a socket.
  struct Entry {
    std::string ToString() const;

    int host = 0;
    std::string socket;
    std::string secret;
    std::vector<std::string> location;
  };

  absl::StatusOr<Placement> Search();
  absl::Status JoinAHost();
  absl::Status LeadAHost(Entry& own);
  absl::StatusOr<Entry> FetchEntry(int rank) const;
  absl::StatusOr<Placement> Collect() const;

  const int num_ranks_;
  // Has an entry for each rank, and then one for the whole placement.
  const network::AddressExchange board_;
  const std::span<const int> own_ranks_;
  const int first_rank_;
  int host_;
  absl::StatusOr<shm::LocalSocket> socket_;  // A leader's listens, and any other's is connected.
  std::string secret_;
};

}  // namespace xla_like::hierarchy

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HIERARCHY_HOST_SEARCH_H_
