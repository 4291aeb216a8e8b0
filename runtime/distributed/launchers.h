// What each launcher's environment says.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_LAUNCHERS_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_LAUNCHERS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace xla_like::coordination {

// Whatever the launcher does not say is empty.
struct LauncherFacts {
  std::string launcher;
  int task_id = 0;
  std::optional<int> num_tasks;
  std::optional<bool> one_host;
  std::string address;
  bool await_name = false;
  std::string job_id;
  // With `job_id`, it tells the jobs on one host apart.
  std::string local_id;
  std::vector<std::string> location;
};

// Of the innermost launcher, where one has started another. Only `needs_address` allows a name to
// be looked up.
absl::StatusOr<LauncherFacts> ReadLauncherFacts(bool needs_address);

// Empty if it is not set.
std::string Variable(const char* name);

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_LAUNCHERS_H_
