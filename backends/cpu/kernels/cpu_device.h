// The Device that runs a rank's local instructions on the host's processors.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_CPU_DEVICE_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_CPU_DEVICE_H_

#include <memory>

#include "xla_like/runtime/device.h"

namespace xla_like {

std::unique_ptr<Device> CreateCpuDevice();

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_CPU_DEVICE_H_
