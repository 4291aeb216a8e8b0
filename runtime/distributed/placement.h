// Where the tasks of a job run in relation to one another.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_PLACEMENT_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_PLACEMENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/runtime/distributed/coordination.pb.h"
#include "xla_like/runtime/distributed/coordinator_client.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like::coordination {

// Waits for all the tasks. `address` is the one that this task would tell its peers; a job over
// several hosts is refused if any task's is loopback.
absl::StatusOr<Placement> FindPlacement(CoordinatorClient& client, const JobOptions& job,
                                        int task_id, const std::string& address);

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_PLACEMENT_H_
