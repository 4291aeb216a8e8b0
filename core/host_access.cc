#include "xla_like/core/host_access.h"

#include "xla_like/core/status.h"

namespace xla_like {

absl::Status FillFromHost(Collectives& collectives, const Buffer& buffer,
                          const std::function<absl::Status(std::byte*)>& write) {
  if (buffer.kind() != MemoryKind::kDevice) return write(buffer.data());
  XL_ASSIGN_OR_RETURN(const Buffer host, collectives.Collectives::Allocate(buffer.bytes()));
  XL_RETURN_IF_ERROR(write(host.data()));
  return collectives.Copy(host.view(), buffer.view());
}

absl::StatusOr<Buffer> OnHost(Collectives& collectives, const Buffer& buffer) {
  if (buffer.kind() != MemoryKind::kDevice) return buffer;
  XL_ASSIGN_OR_RETURN(Buffer host, collectives.Collectives::Allocate(buffer.bytes()));
  XL_RETURN_IF_ERROR(collectives.Copy(buffer.view(), host.view()));
  return host;
}

}  // namespace xla_like
