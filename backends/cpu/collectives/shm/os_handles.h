// Memory files and their mappings.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_OS_HANDLES_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_OS_HANDLES_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/collectives/cache_lines.h"
#include "xla_like/core/os/descriptor.h"

namespace xla_like::shm {

constexpr int64_t kHugePageBytes = 2 << 20;
int64_t PageBytes();

// Memory with no name in any file system, so nothing is left behind and /dev/shm sets no limit.
absl::StatusOr<Descriptor> CreateMemoryFile(const char* name);

// Gives a range of a memory file its pages, so that a shortage is an error now and not SIGBUS
// later. The pages come from the calling thread's NUMA node. The file grows as needed.
absl::Status ReservePages(const Descriptor& file, int64_t offset, int64_t bytes);

// Unmaps when the last copy goes.
using Mapping = std::shared_ptr<std::byte>;

// A large mapping starts on a huge page.
absl::StatusOr<Mapping> MapShared(const Descriptor& file, int64_t offset, int64_t bytes);

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_OS_HANDLES_H_
