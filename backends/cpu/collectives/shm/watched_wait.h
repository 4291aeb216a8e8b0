// Puts a wait on a local socket under the watch of a connect.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_WATCHED_WAIT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_WATCHED_WAIT_H_

#include <algorithm>

#include "absl/time/clock.h"
#include "xla_like/core/connect_watch.h"

namespace xla_like::shm {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
absl::Status StatusOf(const auto& result) { return result.status(); }

// Repeats `wait`, which takes a deadline, for as long as the watch allows, and then for `grace`.
template <typename Wait>
auto WatchedWait(ConnectWatch& watch, Wait wait, absl::Duration grace = absl::ZeroDuration())
    -> decltype(wait(absl::Now())) {
  while (true) {
    auto result = wait(std::min(absl::Now() + ConnectWatch::kInterval, watch.deadline()));
    if (result.ok()) watch.NoteProgress();
    if (!absl::IsDeadlineExceeded(StatusOf(result))) return result;
    absl::Status checked = watch.Check();
    if (checked.ok()) continue;
    result = wait(absl::Now() + grace);
    if (absl::IsDeadlineExceeded(StatusOf(result))) return checked;
    return result;
  }
}

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_WATCHED_WAIT_H_
