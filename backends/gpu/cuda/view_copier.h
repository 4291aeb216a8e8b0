// Copies and zeroes buffer views, strided ones too, on a stream.

#ifndef XLA_LIKE_BACKENDS_GPU_CUDA_VIEW_COPIER_H_
#define XLA_LIKE_BACKENDS_GPU_CUDA_VIEW_COPIER_H_

#include <memory>

#include "xla_like/backends/gpu/cuda/gpu.h"

namespace xla_like::gpu {

// Strided views are in memory that kernels can use. Calls need a Gpu::Scope.
class ViewCopier {
 public:
  static absl::StatusOr<ViewCopier> Create(std::shared_ptr<Gpu> gpu);

  // The views are of one size, and are the same bytes or do not overlap.
  absl::Status Copy(const BufferView& from, const BufferView& to, void* stream) const;
  absl::Status Zero(const BufferView& view, void* stream) const;

 private:
  ViewCopier(std::shared_ptr<Gpu> gpu, void* kernel) : gpu_(std::move(gpu)), kernel_(kernel) {}
  absl::Status CopyStrided(const BufferView& from, const BufferView& to, void* stream) const;

  std::shared_ptr<Gpu> gpu_;
  void* kernel_;
};

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_CUDA_VIEW_COPIER_H_
