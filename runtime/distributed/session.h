// A task's end of its call to the coordinator: requests, heartbeats and news of failure.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_SESSION_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_SESSION_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/runtime/distributed/coordination.pb.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like::coordination {

// Thread-safe.
class Session {
 public:
  // Returns once the coordinator has admitted `join`.
  static absl::StatusOr<std::unique_ptr<Session>> Open(const JobOptions& job, const Join& join);
  // Leaves.
  virtual ~Session() = default;

  virtual const std::string& local_address() const = 0;

  // An answer that holds an error is returned as that error.
  virtual absl::StatusOr<Response> Ask(Request request, absl::Duration timeout) = 0;
  // For a request that has no answer.
  virtual void Post(Request request) = 0;

  // As in CoordinatorClient.
  virtual void ReportError(const absl::Status& error) = 0;
  virtual void OnFailure(std::function<void(const absl::Status&)> callback) = 0;
  virtual void Leave() = 0;
};

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_SESSION_H_
