// One process of a job: it meets the others, and runs its ranks on a thread each.

#ifndef XLA_LIKE_CLI_TASK_H_
#define XLA_LIKE_CLI_TASK_H_

#include <optional>
#include <span>

#include "xla_like/cli/launcher.h"
#include "xla_like/io/child_processes.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like {

struct TaskPlan {
  RankRange ranks;
  int num_ranks = 0;
  // Empty when this is the only process.
  std::optional<TaskOptions> member;
  // The ranks that may use the same CPUs divide these among them.
  std::span<const int> cpus;
};

// Reports each rank's outcome with the rank as the subject, and any failure at once.
void RunTask(const LaunchOptions& options, const TaskPlan& plan, const RankFunction& function,
             Reporter& reporter);

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_TASK_H_
