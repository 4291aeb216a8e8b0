// Linux grants memory that it does not have, and kills a process when the pages are used. These
// make a shortage an error instead.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_AVAILABLE_MEMORY_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_AVAILABLE_MEMORY_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "xla_like/core/buffer_view.h"

namespace xla_like {

// The bytes that this process could still get: the least of what the host has, with its swap, and
// what each of the process's control groups allows. /proc and /sys are looked for under `root`.
int64_t AvailableMemory(const std::string& root = "");

// ResourceExhausted, with both figures, unless `bytes` more would fit. Small requests are added up,
// and checked only now and then.
absl::Status CheckMemoryIsAvailable(int64_t bytes);

// Calls `reserve(offset, bytes)` for each piece of an allocation, and checks in between, because
// the host's other ranks are likely to be allocating too. Pieces start on huge pages.
absl::Status ReserveInPieces(int64_t bytes,
                             absl::FunctionRef<absl::Status(int64_t, int64_t)> reserve);

// Gives newly mapped private memory its pages.
absl::StatusOr<Buffer> WithPagesReserved(absl::StatusOr<Buffer> zeroed);

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_AVAILABLE_MEMORY_H_
