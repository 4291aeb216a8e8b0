// Ragged all-to-all. Only the sender knows where its rows belong, and the stream cannot wait for
// the host to learn it. So the rows arrive back to back, with their positions, and a kernel places
// them.

#ifndef XLA_LIKE_BACKENDS_GPU_NCCL_RAGGED_H_
#define XLA_LIKE_BACKENDS_GPU_NCCL_RAGGED_H_

#include <vector>

#include "xla_like/backends/gpu/nccl/nccl_handle.h"
#include "xla_like/backends/gpu/nccl/staging.h"
#include "xla_like/core/communicator.h"

namespace xla_like::gpu {

absl::Status EnqueueRagged(const Operation& operation, int num_ranks, NcclHandle& nccl,
                           Staging& staging);

// Compares the ranks' tables on the host.
class RaggedCheck {
 public:
  explicit RaggedCheck(const Operation& operation);

  Future Exchange(Communicator& host, const CallOptions& options);
  // Once the exchange has finished.
  absl::Status Verdict(const Communicator& host) const;

 private:
  struct Slice {
    int64_t offset, rows;
  };

  std::vector<Slice> sent_, announced_;
  const std::vector<int64_t> recv_sizes_;
  Operation receiving_;
};

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_NCCL_RAGGED_H_
