// Learns a task's place in its job from the launcher that started it.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_DISCOVERY_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_DISCOVERY_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like {

// What the user has said. Each comes before its XLA_LIKE_ variable, and that before the launcher.
struct TaskSettings {
  std::optional<int> task_id;
  std::optional<int> num_tasks;
  std::string address;
  std::string job_id;
  std::string interface;
  std::string tls_folder;
  std::vector<std::string> location;
  std::string token;
};

// Knows torchrun, Open MPI, MPICH, Slurm and Kubernetes' indexed Jobs. With none of them and no
// settings, the result is a job of one task. An error says what is missing.
absl::StatusOr<TaskOptions> DiscoverTask(const TaskSettings& given = {});

// A Unix address that no other job has, for tasks that this process starts.
absl::StatusOr<std::string> UniqueUnixAddress();

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_DISCOVERY_H_
