// Ends objects whose destructors may wait in NCCL.

#ifndef XLA_LIKE_BACKENDS_GPU_NCCL_CLEAN_UP_H_
#define XLA_LIKE_BACKENDS_GPU_NCCL_CLEAN_UP_H_

#include <memory>

namespace xla_like::gpu {

// Destroys `object` on a thread, and waits for that only a moment. NCCL's clean-up waits for the
// whole GPU, and for every graph that holds one of its kernels. The process's exit waits longer.
void DestroyInBackground(std::shared_ptr<void> object);

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_NCCL_CLEAN_UP_H_
