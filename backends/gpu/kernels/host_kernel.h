// Runs one of the CPU's kernels in the order of a stream, between copies to and from pinned memory.
// Nothing waits for it on the calling thread, and a graph can hold it.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_HOST_KERNEL_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_HOST_KERNEL_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

absl::Status CompileOnHost(const HloInstruction& instruction, const Device& cpu, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_HOST_KERNEL_H_
