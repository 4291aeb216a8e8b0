// The coordinator's address, and the sockets that reach it.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_ENDPOINT_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_ENDPOINT_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like::coordination {

// Both of these refuse an address beyond loopback unless the job has a token.

// The numeric "HOST" or "[IPV6]", and the port, on which the job's coordinator can listen.
struct ListenAddress {
  std::string host;
  int port;
};
absl::StatusOr<ListenAddress> FindListenAddress(const JobOptions& options);

// Returns a connected non-blocking socket, and keeps trying until the job's timeout. gRPC's own
// dialling would wait 100 ms or more between attempts, and obey proxy variables.
absl::StatusOr<int> Dial(const JobOptions& options);

// The numeric address of this end of a connected socket.
std::string LocalAddressOf(int socket);

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_ENDPOINT_H_
