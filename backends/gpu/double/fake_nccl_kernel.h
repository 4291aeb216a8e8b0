// What a group of NCCL calls does on its stream.

#ifndef XLA_LIKE_BACKENDS_GPU_DOUBLE_FAKE_NCCL_KERNEL_H_
#define XLA_LIKE_BACKENDS_GPU_DOUBLE_FAKE_NCCL_KERNEL_H_

#include <cstddef>
#include <span>

#include "xla_like/backends/gpu/double/socket_mesh.h"

namespace xla_like::gpu::fake {

struct NcclCall {
  enum Kind { kAllReduce, kReduce, kReduceScatter, kAllGather, kBroadcast, kSend, kRecv };

  bool point_to_point() const { return kind >= kSend; }
  size_t bytes() const;  // Of `count`.

  Kind kind;
  const void* send;
  void* recv;
  size_t count;
  int type;
  int op;
  int peer;  // Or the root.
};

enum class KernelOutcome { kFinished, kDisagreed, kCutOff };

// `calls` are one collective, or sends and receives. None finishes before its peers have begun.
KernelOutcome RunNcclKernel(std::span<const NcclCall> calls, int rank, int num_ranks,
                            SocketMesh& mesh);

}  // namespace xla_like::gpu::fake

#endif  // XLA_LIKE_BACKENDS_GPU_DOUBLE_FAKE_NCCL_KERNEL_H_
