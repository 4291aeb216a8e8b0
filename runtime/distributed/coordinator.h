// The server through which the processes of a job find one another.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like {

// Task 0 starts it, and then joins like any other task. It starts threads, so fork first.
// Destruction stops it at once, and fails the requests of the tasks that are still there.
class Coordinator {
 public:
  // Returns once it is listening. With an `excuse`, it only tells the tasks why task 0 cannot
  // start.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(const JobOptions& options,
                                                            const absl::Status& excuse = {});

  virtual ~Coordinator() = default;

  // Where it listens, with the port that was picked.
  virtual int port() const = 0;
  virtual std::string address() const = 0;

  // Waits until every task has gone, so that stopping harms nobody, and returns the job's first
  // failure. After one, it does not wait for tasks that have not joined.
  virtual absl::Status AwaitDepartures(absl::Duration timeout) = 0;

  // Waits until the tasks know of a failure. After a refusal, that includes those yet to come.
  virtual void AwaitAllTold(absl::Duration timeout) = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_COORDINATOR_H_
