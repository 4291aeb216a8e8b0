#include "xla_like/backends/gpu/nccl/staging.h"

#include <algorithm>

#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

bool IsOnDevice(const BufferView& view) { return view.kind() == MemoryKind::kDevice; }
bool IsUsable(const BufferView& view) { return IsOnDevice(view) && view.contiguous(); }

}  // namespace

absl::StatusOr<std::byte*> Workspace::Get(Gpu& gpu, size_t slot, int64_t bytes) {
  if (slot >= slots_.size()) slots_.resize(slot + 1);
  Buffer& buffer = slots_[slot];
  if (buffer.bytes() < bytes) {
    XL_ASSIGN_OR_RETURN(Buffer larger, gpu.Allocate(std::max(bytes, 2 * buffer.bytes())));
    outgrown_.push_back(std::exchange(buffer, std::move(larger)));
  }
  return buffer.data();
}

absl::StatusOr<std::byte*> Staging::Scratch(int64_t bytes) {
  return workspace_.Get(resources_.gpu(), slots_used_++, bytes);
}

absl::StatusOr<std::byte*> Staging::Pinned(int64_t bytes) {
  XL_ASSIGN_OR_RETURN(const Handle memory, resources_.BorrowPinned(bytes));
  Keep(memory);
  return static_cast<std::byte*>(memory.get());
}

absl::StatusOr<std::byte*> Staging::Stage(const BufferView& view, bool reads) {
  XL_ASSIGN_OR_RETURN(std::byte * data,
                      IsOnDevice(view) ? Scratch(view.bytes()) : Pinned(view.bytes()));
  if (reads && IsOnDevice(view)) {
    XL_RETURN_IF_ERROR(resources_.copier().Copy(view, {data, view.bytes()}, stream_));
  } else if (reads) {
    view.Read(0, view.bytes(), data);
  }
  return data;
}

absl::StatusOr<std::byte*> Staging::Input(const BufferView& view, bool needs_copy) {
  if (view.bytes() == 0 || (IsUsable(view) && !needs_copy)) return view.data();
  return Stage(view, /*reads=*/true);
}

absl::StatusOr<std::byte*> Staging::Output(const BufferView& view, bool keeps_contents) {
  if (view.bytes() == 0 || IsUsable(view)) return view.data();
  XL_ASSIGN_OR_RETURN(std::byte * data, Stage(view, keeps_contents));
  outputs_.push_back({{data, view.bytes()}, view});
  return data;
}

absl::Status Staging::Unpack() const {
  for (const auto& [staged, view] : outputs_) {
    if (IsOnDevice(view)) XL_RETURN_IF_ERROR(resources_.copier().Copy(staged, view, stream_));
  }
  return absl::OkStatus();
}

void Staging::Deliver() const {
  for (const auto& [staged, view] : outputs_) {
    if (!IsOnDevice(view)) view.Write(0, view.bytes(), staged.data());
  }
}

}  // namespace xla_like::gpu
