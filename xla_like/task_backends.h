// One process's backends, and its part in the job through which they meet. Client and the command's
// tasks are both built on it.

#ifndef XLA_LIKE_TASK_BACKENDS_H_
#define XLA_LIKE_TASK_BACKENDS_H_

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/flight/flight_recorder.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/runtime/distributed/job_member.h"

namespace xla_like {

// Thread-safe once Open has returned.
class TaskBackends {
 public:
  struct Settings {
    // Empty when there is no job to join.
    std::optional<TaskOptions> task;
    std::string backend;
    CollectivesFactory make_backend;  // In place of the named one.
    // A job replaces what it knows better: the store, address, token, location and limits.
    CollectivesOptions options;
    int num_ranks = 1;  // Of this process.
    // Runs on a background thread once the job has failed or this task has left it.
    std::function<void()> on_job_end;
  };

  static bool UsesGpus(absl::string_view backend) { return backend == "nccl"; }

  ~TaskBackends() { Leave(); }

  // After an error, member() and recorder() have what was made before it.
  absl::Status Open(Settings settings);
  // Without waiting for the other tasks. The backends' communicators go on working.
  void Leave();

  // Null outside a job.
  std::shared_ptr<JobMember> member();
  const std::optional<FlightRecorder>& recorder() const { return recorder_; }
  // CPU ranks share one backend, and each GPU has its own.
  const std::shared_ptr<Collectives>& collectives(int index) const {
    return collectives_[index % collectives_.size()];
  }

 private:
  absl::Status Join(TaskOptions task, CollectivesOptions& options);
  absl::Status AnswerInquiries(int task, std::function<void()> then);

  std::mutex mutex_;
  std::shared_ptr<JobMember> member_;
  std::optional<FlightRecorder> recorder_;
  std::thread answerer_;
  std::vector<std::shared_ptr<Collectives>> collectives_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_TASK_BACKENDS_H_
