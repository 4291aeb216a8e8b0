// A Communicator on NCCL.

#ifndef XLA_LIKE_BACKENDS_GPU_NCCL_NCCL_COMMUNICATOR_H_
#define XLA_LIKE_BACKENDS_GPU_NCCL_NCCL_COMMUNICATOR_H_

#include <memory>

#include "xla_like/backends/gpu/nccl/connection.h"

namespace xla_like::gpu {

// `connection` has been connected.
absl::StatusOr<std::unique_ptr<Communicator>> MakeNcclCommunicator(
    std::shared_ptr<Connection> connection, const CollectivesOptions& options);

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_NCCL_NCCL_COMMUNICATOR_H_
