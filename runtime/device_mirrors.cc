#include "xla_like/runtime/device_mirrors.h"

#include <algorithm>

#include "xla_like/core/status.h"

namespace xla_like::runtime {
namespace {

constexpr uintptr_t kWidestLoadBytes = 16;

}  // namespace

absl::StatusOr<std::span<const BufferView>> DeviceMirrors::Bind(std::span<const BufferView> views,
                                                                Stream& stream) {
  mirrors_.resize(views.size());
  bound_.assign(views.begin(), views.end());
  for (size_t i = 0; i < views.size(); ++i) {
    const bool aligned = reinterpret_cast<uintptr_t>(views[i].data()) % kWidestLoadBytes == 0;
    if (aligned && views[i].kind() == MemoryKind::kDevice) continue;
    if (mirrors_[i].data() == nullptr) {
      XL_ASSIGN_OR_RETURN(mirrors_[i], stream.Allocate(views[i].bytes()));
    }
    bound_[i] = mirrors_[i].view();
  }
  return bound_;
}

void DeviceMirrors::CopyIn(std::span<const BufferView> views, Stream& stream) const {
  for (size_t i = 0; i < views.size(); ++i) stream.Copy(views[i], bound_[i]);
}

bool DeviceMirrors::CopyOut(std::span<const BufferView> views, Stream& stream) const {
  for (size_t i = 0; i < views.size(); ++i) stream.Copy(bound_[i], views[i]);
  return !std::ranges::equal(views, bound_, {}, &BufferView::data, &BufferView::data);
}

}  // namespace xla_like::runtime
