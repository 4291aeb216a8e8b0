// A task's way to the coordinator.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_CHANNEL_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_CHANNEL_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/runtime/distributed/job.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace xla_like::coordination {

struct Channel {
  std::shared_ptr<grpc::Channel> grpc;
  std::string local_address;
  std::string proof;  // For one call.
};

// Unavailable if whoever listens hung up.
absl::StatusOr<Channel> OpenChannel(const JobOptions& job, absl::Time deadline);

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_CHANNEL_H_
