// One task's membership of a job.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_CLIENT_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_CLIENT_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "xla_like/core/key_value_store.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like {

// The job fails when a task reports an error, dies or is refused before all have joined,
// or when the coordinator goes away. Every pending and later request then fails with an
// error that names the cause. Thread-safe. It starts threads, so fork first.
class CoordinatorClient : public KeyValueStore {
 public:
  // Waits for the coordinator to come up, but not for the other tasks.
  static absl::StatusOr<std::shared_ptr<CoordinatorClient>> Join(const JobOptions& options,
                                                                 int task_id);

  // The numeric address of the interface that routes to the coordinator.
  virtual const std::string& local_address() const = 0;

  // Waits until every task has called it with this `name`, which may be used again afterwards. An
  // error names the tasks that are missing.
  virtual absl::Status Barrier(absl::string_view name, absl::Duration timeout) = 0;

  // Fails the job. The other tasks see "task I failed: " and the message. Only the first failure of
  // a job counts.
  virtual void ReportError(const absl::Status& error) = 0;

  // Calls `callback` once if the job fails before Leave: now if it has, otherwise on a background
  // thread. It must not call this client.
  virtual void OnFailure(std::function<void(const absl::Status&)> callback) = 0;

  // Says goodbye, without waiting for the other tasks. The destructor does so too; a process that
  // exits without either counts as dead.
  virtual void Leave() = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_CLIENT_H_
