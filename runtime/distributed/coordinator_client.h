// One task's connection to the coordinator.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_CLIENT_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_CLIENT_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "xla_like/core/key_value_store.h"
#include "xla_like/runtime/distributed/job.h"
#include "xla_like/runtime/distributed/task_state.h"

namespace xla_like {

namespace coordination {
class Session;
}  // namespace coordination

// A task fails when it reports an error, dies or falls silent. Barriers, and waits for keys, then
// fail with an error that names it, until OutliveFailures. Connecting a clique fails only if the
// task has a rank in it. Every request fails once the coordinator has gone, or has refused a task
// before all had joined.
//
// Thread-safe. It starts threads, so fork first.
class CoordinatorClient final : public KeyValueStore {
 public:
  // Waits for the coordinator to come up, but not for the other tasks.
  static absl::StatusOr<std::shared_ptr<CoordinatorClient>> Join(const JobOptions& options,
                                                                 int task_id);
  // Tells a job that has yet to start why this task will not come.
  static void Decline(const JobOptions& options, int task_id, const absl::Status& error);
  // For a process that is no task, and whose coming and going do not affect the job. It needs only
  // the address, the token and TLS.
  static absl::StatusOr<std::shared_ptr<CoordinatorClient>> Observe(JobOptions options);

  CoordinatorClient(std::unique_ptr<coordination::Session> session, absl::Duration timeout);
  // Leaves. A process that exits without leaving counts as dead.
  ~CoordinatorClient() override;

  absl::Status Set(absl::string_view key, absl::string_view value) override;
  absl::StatusOr<std::string> Get(absl::string_view key, absl::Duration timeout) override;
  void ExpectFrom(const CliqueKey& clique, absl::string_view prefix) override;
  // From now on this task's barriers count only the tasks that remain.
  absl::Status OutliveFailures() override;

  // The numeric address of the interface that routes to the coordinator.
  const std::string& local_address() const;
  absl::StatusOr<std::vector<TaskState>> ListTasks();

  // Waits until every task has called it with this `name`, which may be used again afterwards. An
  // error names the tasks that are missing.
  absl::Status Barrier(absl::string_view name, absl::Duration timeout);

  // The other tasks see "task I (ranks) failed: " and the message, unless one failed earlier.
  void ReportError(const absl::Status& error);

  // Calls `callback` once if, before Leave, another task fails or the coordinator goes: now if that
  // has happened, otherwise on a background thread. It must neither wait nor call this client.
  void OnFailure(std::function<void(const absl::Status&)> callback);

  // Says goodbye, without waiting for the other tasks.
  void Leave();

 private:
  const std::unique_ptr<coordination::Session> session_;
  const absl::Duration timeout_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_CLIENT_H_
