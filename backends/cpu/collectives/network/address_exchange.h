// How the peers of a link find one another in the store.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_ADDRESS_EXCHANGE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_ADDRESS_EXCHANGE_H_

#include <functional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/backends/cpu/collectives/network/roster.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/connect_watch.h"

namespace xla_like::network {

class AddressExchange {
 public:
  // `id` begins the keys. `settings` is a line of text that all the peers must have alike.
  AddressExchange(const CollectivesOptions& options, Roster roster, std::string id,
                  std::string settings, ConnectWatch& watch);

  const CollectivesOptions& options() const { return options_; }
  const Roster& roster() const { return roster_; }
  ConnectWatch& watch() const { return watch_; }

  // An exchange under other keys, among the same peers or with entry i from peer `authors[i]`.
  AddressExchange Beside(absl::string_view name, std::span<const int> authors = {}) const;

  absl::Status Publish(int peer, absl::string_view address) const;

  // Waits for what `peer` has published. It gives up if `trouble`, which it calls a few times a
  // second, returns an error, or if a peer has called GiveUp.
  absl::StatusOr<std::string> Fetch(int peer, const std::function<absl::Status()>& trouble) const;

  // What `peer` has published, or DeadlineExceeded if it has not after `limit`.
  absl::StatusOr<std::string> Look(int peer, absl::Duration limit = {}) const;

  // Leaves `error` for the peers that are still connecting. Returns it, or if it may be a
  // consequence of an earlier one, that.
  absl::Status GiveUp(const absl::Status& error) const;

 private:
  std::string KeyOf(int peer) const;
  std::string FailureKey() const;
  absl::Status FailureLeftByPeer() const;

  const CollectivesOptions& options_;
  const Roster roster_;
  const std::string id_;
  const std::string settings_;
  ConnectWatch& watch_;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_ADDRESS_EXCHANGE_H_
