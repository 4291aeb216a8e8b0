// Lets the host fill and read a backend's buffers, which may be on a GPU.

#ifndef XLA_LIKE_CORE_HOST_ACCESS_H_
#define XLA_LIKE_CORE_HOST_ACCESS_H_

#include <functional>

#include "absl/status/statusor.h"
#include "xla_like/core/collectives.h"

namespace xla_like {

// `write` gets host memory, whose contents then are the buffer's.
absl::Status FillFromHost(Collectives& collectives, const Buffer& buffer,
                          const std::function<absl::Status(std::byte*)>& write);

// The buffer itself, or a copy if it is on a GPU.
absl::StatusOr<Buffer> OnHost(Collectives& collectives, const Buffer& buffer);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_HOST_ACCESS_H_
