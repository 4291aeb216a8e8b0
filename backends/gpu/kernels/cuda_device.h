// The Device for NVIDIA GPUs. Compiling only generates source, and needs no GPU or CUDA library.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_CUDA_DEVICE_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_CUDA_DEVICE_H_

#include <memory>

#include "xla_like/runtime/device.h"

namespace xla_like {

namespace kernels::cuda {
class SourcePool;
}  // namespace kernels::cuda

std::unique_ptr<Device> CreateCudaDevice();

// One that puts its kernels in `pool`, where the caller can see them.
std::unique_ptr<Device> CreateCudaDevice(std::shared_ptr<kernels::cuda::SourcePool> pool);

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_CUDA_DEVICE_H_
