// Which kernels a backend's ranks run.

#ifndef XLA_LIKE_CLI_BACKEND_DEVICE_H_
#define XLA_LIKE_CLI_BACKEND_DEVICE_H_

#include <memory>

#include "xla_like/backends/gpu/kernels/cuda_device.h"
#include "xla_like/cli/launcher.h"

namespace xla_like {

// For CompileOptions::device, and so for one module.
inline std::shared_ptr<const Device> DeviceFor(const LaunchOptions& launch) {
  return launch.uses_gpus() ? CreateCudaDevice() : nullptr;
}

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_BACKEND_DEVICE_H_
