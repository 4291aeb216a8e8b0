// Output files that appear complete, and together, or not at all.

#ifndef XLA_LIKE_IO_PENDING_FILES_H_
#define XLA_LIKE_IO_PENDING_FILES_H_

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/io/file.h"

namespace xla_like {

// Until Publish the files have no names and their folders are not created, so nothing is left of
// them however the process ends.
class PendingFiles {
 public:
  // The result lasts as long as this object. Fails now if `path` cannot be written.
  absl::StatusOr<const File*> Add(const std::string& path);

  // Removes `stale` before any new file appears, and replaces what has the files' names. Where a
  // name is a link or a device, the bytes go through it.
  absl::Status Publish(const std::vector<std::string>& stale = {});

 private:
  std::deque<File> files_;
  std::set<std::string> paths_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_IO_PENDING_FILES_H_
