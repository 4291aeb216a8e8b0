// What a test can ask of NCCL's double.

#ifndef XLA_LIKE_BACKENDS_GPU_DOUBLE_FAKE_NCCL_H_
#define XLA_LIKE_BACKENDS_GPU_DOUBLE_FAKE_NCCL_H_

#include <atomic>
#include <chrono>

namespace xla_like::gpu::fake {

struct NcclFaults {
  static NcclFaults& OfProcess();

  std::atomic<bool> fails_to_copy = false;   // In ncclCommSplit.
  std::atomic<bool> has_lost_peers = false;  // Every communicator has an asynchronous error.
  std::atomic<std::chrono::milliseconds> clean_up_time = {};
};

// Those of this process that have not been freed.
int CommunicatorsAlive();

}  // namespace xla_like::gpu::fake

#endif  // XLA_LIKE_BACKENDS_GPU_DOUBLE_FAKE_NCCL_H_
