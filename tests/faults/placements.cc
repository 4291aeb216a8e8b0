#include "xla_like/tests/faults/placements.h"

#include <dirent.h>

#include "xla_like/core/status.h"

namespace xla_like::test {

Job Placement::JobOf(int num_ranks, const decltype(Job::prepare_process)& prepare) const {
  return {.backend = backend,
          .num_ranks = num_ranks,
          .timeout = CollectivesOptions().timeout,
          .prepare_process =
              [hosts = hosts, prepare](int rank, CollectivesOptions& options) {
                if (hosts != nullptr) XL_RETURN_IF_ERROR(hosts->Place(rank % 2, options));
                return prepare ? prepare(rank, options) : absl::OkStatus();
              },
          .time_limit = absl::InfiniteDuration()};
}

int CountOwn(const std::string& folder) {
  DIR* entries = opendir(("/proc/self/" + folder).c_str());
  if (entries == nullptr) return -1;
  int count = 0;
  while (const dirent* entry = readdir(entries)) count += entry->d_name[0] != '.' ? 1 : 0;
  closedir(entries);
  return count;
}

}  // namespace xla_like::test
