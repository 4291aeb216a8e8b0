// A loop that reads in another order than it writes. A block copies a tile of those operands to
// shared memory in their own order, so that both sides of the global memory are coalesced.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_TRANSPOSING_LOOP_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_TRANSPOSING_LOOP_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/backends/gpu/kernels/codegen/loop.h"

namespace xla_like::kernels::cuda {

// Launches `loop` if it is one.
bool AddIfTransposing(GpuKernel& kernel, const Loop& loop);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_FUSION_TRANSPOSING_LOOP_H_
