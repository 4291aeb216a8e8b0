// Bounds the waits of one attempt to connect a clique.

#ifndef XLA_LIKE_CORE_CONNECT_WATCH_H_
#define XLA_LIKE_CORE_CONNECT_WATCH_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/core/clique.h"

namespace xla_like {

struct CollectivesOptions;

// A backend waits through it, so that a connect has one deadline, warns once of ranks that are
// late, and ends when the store learns that one has died. For one thread at a time.
class ConnectWatch {
 public:
  // How long a backend may wait between two calls of Check.
  static constexpr absl::Duration kInterval = absl::Milliseconds(200);

  // Rank r sets `request_keys[r]` in the store when it starts to connect. The references must
  // outlive this object.
  ConnectWatch(const CollectivesOptions& options, const CliqueKey& clique, absl::Duration timeout,
               std::vector<std::string> request_keys = {});

  absl::Time deadline() const { return deadline_; }

  // An error if waiting longer is useless. Cheap when it is called more often than it needs to be.
  absl::Status Check();

  // The store's Get, with checks in between.
  absl::StatusOr<std::string> Get(absl::string_view key);

 private:
  // Drops from `absent_` the ranks that have come. Without `all`, it stops at the first that has
  // not.
  absl::Status LookForAbsentRanks(bool all);

  const CollectivesOptions& options_;
  const CliqueKey& clique_;
  const std::vector<std::string> request_keys_;
  const absl::Time start_, deadline_;
  absl::Time next_check_;
  std::vector<int> absent_;
  std::optional<absl::Time> all_present_since_;
  bool warned_ = false;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_CONNECT_WATCH_H_
