// Keeps compiled kernels between runs.

#ifndef XLA_LIKE_BACKENDS_GPU_CUDA_DISK_CACHE_H_
#define XLA_LIKE_BACKENDS_GPU_CUDA_DISK_CACHE_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace xla_like::gpu {

// `xla_like/kernels` under $XDG_CACHE_HOME or ~/.cache. Empty if neither is known.
std::string KernelCacheFolder();

// What `make` gave for `key` before, or else what it gives now. Callers with one key take turns.
// The folder holds a bounded number of files, and one that is damaged or cannot be used costs only
// time.
absl::StatusOr<std::string> FindOrMake(const std::string& folder, const std::string& key,
                                       const std::function<absl::StatusOr<std::string>()>& make);

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_CUDA_DISK_CACHE_H_
