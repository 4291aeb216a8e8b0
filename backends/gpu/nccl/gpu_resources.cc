#include "xla_like/backends/gpu/nccl/gpu_resources.h"

#include <algorithm>
#include <bit>

#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

constexpr int64_t kEventShelf = 0;
constexpr int64_t kLeastPinnedBytes = 4096;

}  // namespace

absl::StatusOr<std::shared_ptr<GpuResources>> GpuResources::Open(int gpu_index) {
  XL_ASSIGN_OR_RETURN(const std::shared_ptr<Gpu> gpu, Gpu::Open(gpu_index));
  XL_ASSIGN_OR_RETURN(const Nccl* nccl, Load<Nccl>());
  XL_ASSIGN_OR_RETURN(ViewCopier copier, ViewCopier::Create(gpu));
  return std::shared_ptr<GpuResources>(new GpuResources(gpu, *nccl, std::move(copier)));
}

template <typename Create>
absl::StatusOr<Handle> GpuResources::Borrow(int64_t shelf, Create create) {
  std::unique_lock lock(mutex_);
  std::vector<void*>& idle = shelves_[shelf];
  if (idle.empty()) {
    lock.unlock();
    XL_ASSIGN_OR_RETURN(Handle created, create());
    lock.lock();
    idle.push_back(owned_.emplace_back(std::move(created)).get());
  }
  Handle lent(idle.back(), [self = shared_from_this(), &idle](void* object) {
    const std::lock_guard returning(self->mutex_);
    idle.push_back(object);
  });
  idle.pop_back();
  return lent;
}

absl::StatusOr<Handle> GpuResources::BorrowPinned(int64_t bytes) {
  const auto size =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(bytes, kLeastPinnedBytes)));
  return Borrow(size, [&]() -> absl::StatusOr<Handle> {
    XL_ASSIGN_OR_RETURN(const Buffer buffer, gpu_->AllocatePinned(size));
    return Handle(std::make_shared<Buffer>(buffer), buffer.data());
  });
}

absl::StatusOr<Handle> GpuResources::RecordEvent(void* stream) {
  XL_ASSIGN_OR_RETURN(Handle event, Borrow(kEventShelf, [&] { return gpu_->CreateEvent(); }));
  XL_RETURN_IF_ERROR(
      gpu_->Check(gpu_->driver().cuEventRecord(event.get(), stream), "recording an event"));
  return event;
}

absl::StatusOr<bool> GpuResources::HasHappened(const Handle& event) const {
  if (event == nullptr) return true;
  const int result = gpu_->driver().cuEventQuery(event.get());
  if (result == Driver::kNotReady) return false;
  XL_RETURN_IF_ERROR(gpu_->Check(result, "running on the GPU"));
  return true;
}

absl::Status GpuResources::MakeWait(void* stream, const Handle& event) const {
  if (event == nullptr) return absl::OkStatus();
  return gpu_->Check(gpu_->driver().cuStreamWaitEvent(stream, event.get(), 0), "joining streams");
}

}  // namespace xla_like::gpu
