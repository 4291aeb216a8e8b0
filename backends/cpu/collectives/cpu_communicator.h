// The communicator of every CPU backend.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CPU_COMMUNICATOR_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CPU_COMMUNICATOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/transport.h"
#include "xla_like/core/collectives.h"

namespace xla_like {

// Operations on `transport` are advanced by whoever waits or polls, and otherwise by a progress
// thread. Communicators with the same store in their `options` count as one job's.
absl::StatusOr<std::unique_ptr<Communicator>> MakeCpuCommunicator(
    const CliqueKey& clique, RankId rank, std::unique_ptr<Transport> transport,
    const CollectivesOptions& options);

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CPU_COMMUNICATOR_H_
