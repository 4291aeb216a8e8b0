// Launches the stable merge sort of device/sort.cuh.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_MERGE_SORT_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_MERGE_SORT_H_

#include <functional>

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"

namespace xla_like::kernels::cuda {

// Each function writes a piece of code.
struct MergeSort {
  using Writer = std::function<void(KernelSource& source)>;

  int64_t lines = 1, length = 0;
  int64_t wanted = 0;  // How many of each line's first records are stored.
  int64_t record_bytes = 0;
  // Defines `Record`, and `Precedes(a, b)`.
  Writer define;
  // These see `p`, `line` and the position `i`. One returns a record, and the other takes `record`.
  Writer load, store;
};

void AddMergeSort(const MergeSort& sort, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_MERGE_SORT_H_
