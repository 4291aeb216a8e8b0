// Runs an emulated kernel's grid on the calling thread.

#ifndef XLA_LIKE_BACKENDS_GPU_DOUBLE_KERNEL_RUNNER_H_
#define XLA_LIKE_BACKENDS_GPU_DOUBLE_KERNEL_RUNNER_H_

#include <array>

namespace xla_like::gpu::fake {

using Triple = std::array<unsigned, 3>;

// emulation.cuh has the same.
struct EmulatedThread {
  Triple index, block, block_size, grid_size;
  void (*sync_block)();
  const unsigned long long* (*sync_warp)(unsigned long long value);
};

using EmulatedKernel = void (*)(void** arguments, const EmulatedThread* thread);

void RunGrid(EmulatedKernel kernel, void** arguments, Triple grid_size, Triple block_size);

}  // namespace xla_like::gpu::fake

#endif  // XLA_LIKE_BACKENDS_GPU_DOUBLE_KERNEL_RUNNER_H_
