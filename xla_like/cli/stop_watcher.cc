#include "xla_like/cli/stop_watcher.h"

#include <fstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like {

absl::Status StopWatcher::Look() {
  std::string line;
  std::getline(std::ifstream(absl::StrCat("/proc/", process_, "/stat")), line);
  // The state follows the name, which is in parentheses and may hold some.
  const size_t name_end = line.rfind(')');
  const bool stopped = name_end != line.npos && line.compare(name_end, 3, ") T") == 0;
  stopped_beats_ = stopped ? stopped_beats_ + 1 : 0;
  if (stopped_beats_ != kSilentBeats) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("is frozen: a signal has kept it stopped for ",
                                             absl::FormatDuration(kSilentBeats * heartbeat_)));
}

}  // namespace xla_like
