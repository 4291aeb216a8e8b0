// On a device with streams: stands in for the arguments and results that kernels cannot use.

#ifndef XLA_LIKE_RUNTIME_DEVICE_MIRRORS_H_
#define XLA_LIKE_RUNTIME_DEVICE_MIRRORS_H_

#include <span>
#include <vector>

#include "xla_like/runtime/stream.h"

namespace xla_like::runtime {

// Those are in host memory, or are not aligned for a kernel's widest loads.
class DeviceMirrors {
 public:
  // Returns the views that kernels should use, which last until the next call.
  absl::StatusOr<std::span<const BufferView>> Bind(std::span<const BufferView> views,
                                                   Stream& stream);

  // Both take what Bind was given. CopyOut says whether it enqueued anything.
  void CopyIn(std::span<const BufferView> views, Stream& stream) const;
  bool CopyOut(std::span<const BufferView> views, Stream& stream) const;

 private:
  std::vector<Buffer> mirrors_;
  std::vector<BufferView> bound_;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_DEVICE_MIRRORS_H_
