// The communicator of every CPU backend.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CPU_COMMUNICATOR_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CPU_COMMUNICATOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/backends/cpu/collectives/transport.h"
#include "xla_like/core/communicator.h"

namespace xla_like {

// Operations on `transport` are advanced by whoever waits or polls, and otherwise by a progress
// thread. `timeout` applies to calls that give none.
absl::StatusOr<std::unique_ptr<Communicator>> MakeCpuCommunicator(
    const CliqueKey& clique, RankId rank, std::unique_ptr<Transport> transport,
    absl::Duration timeout);

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CPU_COMMUNICATOR_H_
