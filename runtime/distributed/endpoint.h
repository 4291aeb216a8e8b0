// The coordinator's address, and the sockets that reach it.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_ENDPOINT_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_ENDPOINT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like::coordination {

// Listen and Dial refuse an address beyond loopback unless the job has a token. Their sockets do
// not block.

struct Listener {
  Descriptor socket;
  std::string address;  // With the port that was picked.
  int port = 0;
};
absl::StatusOr<Listener> Listen(const JobOptions& job);

struct Connection {
  Descriptor socket;
  std::string local_address;  // Numeric.
  std::string grpc_target;
};
// Keeps trying until `deadline`. gRPC's own dialling would wait 100 ms or more between attempts.
absl::StatusOr<Connection> Dial(const JobOptions& job, absl::Time deadline);

// Whether the address says by itself that it is on the caller's host: "localhost", a numeric
// loopback address or a Unix socket.
bool NamesLoopback(const std::string& address);

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_ENDPOINT_H_
