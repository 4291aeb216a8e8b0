// How much memory a program needs on one device.

#ifndef XLA_LIKE_RUNTIME_MEMORY_USE_H_
#define XLA_LIKE_RUNTIME_MEMORY_USE_H_

#include <cstdint>

#include "absl/status/status.h"

namespace xla_like {

// In bytes, and in the terms of XLA's memory analysis.
struct MemoryUse {
  int64_t arguments = 0;
  int64_t results = 0;
  int64_t temporaries = 0;  // The arena.
  int64_t constants = 0;    // The devices of a process share them.
  int64_t donatable = 0;    // What a caller saves by donating every argument that it may.

  // Without donation.
  int64_t peak() const { return arguments + results + temporaries + constants; }
};

// ResourceExhausted if `num_devices` times `bytes_each` is more than this process could ever get.
absl::Status CheckHostMemory(int64_t bytes_each, int num_devices);

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_MEMORY_USE_H_
