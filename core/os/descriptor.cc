#include "xla_like/core/os/descriptor.h"

#include <unistd.h>

#include <cerrno>

namespace xla_like {

absl::Status ErrnoError(absl::string_view action) { return absl::ErrnoToStatus(errno, action); }

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<Descriptor> Descriptor::FromCall(int result, absl::string_view doing) {
  if (result < 0) return ErrnoError(doing);
  return Descriptor(result);
}

}  // namespace xla_like
