// What all the communicators of one rank share.

#ifndef XLA_LIKE_BACKENDS_GPU_NCCL_GPU_RESOURCES_H_
#define XLA_LIKE_BACKENDS_GPU_NCCL_GPU_RESOURCES_H_

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "xla_like/backends/gpu/cuda/gpu.h"
#include "xla_like/backends/gpu/cuda/view_copier.h"
#include "xla_like/backends/gpu/nccl/nccl.h"

namespace xla_like::gpu {

// Thread-safe. Events and pinned memory are lent, and come back when their last copy goes: freeing
// pinned memory would wait for kernels that wait for late peers.
class GpuResources : public std::enable_shared_from_this<GpuResources> {
 public:
  static absl::StatusOr<std::shared_ptr<GpuResources>> Open(int gpu_index);

  Gpu& gpu() const { return *gpu_; }
  const Nccl& nccl() const { return nccl_; }
  const ViewCopier& copier() const { return copier_; }

  absl::StatusOr<Handle> BorrowPinned(int64_t bytes);

  // These three need a Gpu::Scope.
  absl::StatusOr<Handle> RecordEvent(void* stream);
  // True for no event.
  absl::StatusOr<bool> HasHappened(const Handle& event) const;
  absl::Status MakeWait(void* stream, const Handle& event) const;

 private:
  GpuResources(std::shared_ptr<Gpu> gpu, const Nccl& nccl, ViewCopier copier)
      : gpu_(std::move(gpu)), nccl_(nccl), copier_(std::move(copier)) {}

  template <typename Create>
  absl::StatusOr<Handle> Borrow(int64_t shelf, Create create);

  const std::shared_ptr<Gpu> gpu_;
  const Nccl& nccl_;
  const ViewCopier copier_;

  std::mutex mutex_;
  // Events under 0, and pinned memory under its size. Guarded by `mutex_`, as is the next.
  std::map<int64_t, std::vector<void*>> shelves_;
  std::vector<Handle> owned_;
};

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_NCCL_GPU_RESOURCES_H_
