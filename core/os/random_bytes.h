// Bytes that nobody can guess.

#ifndef XLA_LIKE_CORE_OS_RANDOM_BYTES_H_
#define XLA_LIKE_CORE_OS_RANDOM_BYTES_H_

#include <unistd.h>

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/core/os/descriptor.h"

namespace xla_like {

inline absl::StatusOr<std::string> RandomBytes(size_t count = 16) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0) return ErrnoError("cannot draw random bytes");
  return bytes;
}

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_RANDOM_BYTES_H_
