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
// late, and ends when the store learns that one has died. Once all have come, it also ends when no
// rank has made progress for the silence limit. For one thread at a time.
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

  // Says that a wait has ended well. It is cheap too.
  void NoteProgress();

  // All the ranks are known to be on their way, so one that stays away is silent and not late.
  void ExpectAllAtOnce() { all_expected_ = true; }

  // The store's Get, with checks in between.
  absl::StatusOr<std::string> Get(absl::string_view key);

 private:
  // Drops from `absent_` the ranks that have come. Without `all`, it stops at the first that has
  // not.
  absl::Status LookForAbsentRanks(bool all);
  absl::Status CheckSilence(absl::Time now);
  // Ranks that make progress set a numbered key now and then. Returns whether there is a new one.
  bool HearOfProgress(absl::Time now);
  std::string NextProgressKey() const;

  const CollectivesOptions& options_;
  const CliqueKey& clique_;
  const std::vector<std::string> request_keys_;
  const absl::Time start_, deadline_;
  absl::Time next_check_;
  std::vector<int> absent_;
  std::optional<absl::Time> silent_since_;
  absl::Time last_progress_key_;  // When one was set or found.
  int progress_keys_ = 0;
  bool all_expected_ = false;
  bool warned_ = false;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_CONNECT_WATCH_H_
