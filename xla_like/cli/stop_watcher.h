// Notices that a process has been stopped by a signal for long.

#ifndef XLA_LIKE_CLI_STOP_WATCHER_H_
#define XLA_LIKE_CLI_STOP_WATCHER_H_

#include <sys/types.h>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace xla_like {

// It counts looks, not time, so that a job that is suspended as a whole comes to no harm.
class StopWatcher {
 public:
  StopWatcher(pid_t process, absl::Duration heartbeat) : process_(process), heartbeat_(heartbeat) {}

  // Call it at every heartbeat. Fails once, with words that can follow the process's name.
  absl::Status Look();

 private:
  pid_t process_;
  absl::Duration heartbeat_;
  int stopped_beats_ = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_STOP_WATCHER_H_
