// Gives NCCL contiguous memory that the GPU can use, in place of any view.

#ifndef XLA_LIKE_BACKENDS_GPU_NCCL_STAGING_H_
#define XLA_LIKE_BACKENDS_GPU_NCCL_STAGING_H_

#include <vector>

#include "xla_like/backends/gpu/nccl/gpu_resources.h"

namespace xla_like::gpu {

// Device memory that operations use one after another, in the order of their streams.
class Workspace {
 public:
  absl::StatusOr<std::byte*> Get(Gpu& gpu, size_t slot, int64_t bytes);

 private:
  std::vector<Buffer> slots_;
  std::vector<Buffer> outgrown_;  // Queued work and graphs may still use them.
};

// For one operation, which it must outlast. Contiguous device memory is used where it lies.
class Staging {
 public:
  Staging(GpuResources& resources, Workspace& workspace, void* stream)
      : resources_(resources), workspace_(workspace), stream_(stream) {}

  GpuResources& resources() const { return resources_; }
  void* stream() const { return stream_; }
  // If so, the operation cannot be part of a graph.
  bool uses_host() const { return !kept_.empty(); }

  absl::StatusOr<std::byte*> Input(const BufferView& view, bool needs_copy = false);
  absl::StatusOr<std::byte*> Output(const BufferView& view, bool keeps_contents = false);
  absl::StatusOr<std::byte*> Scratch(int64_t bytes);
  absl::StatusOr<std::byte*> Pinned(int64_t bytes);
  void Keep(std::shared_ptr<void> object) { kept_.push_back(std::move(object)); }

  // Enqueues the copies into strided outputs on the device.
  absl::Status Unpack() const;
  // Copies into outputs on the host, once the stream has finished.
  void Deliver() const;

 private:
  struct StagedOutput {
    BufferView staged, view;
  };

  absl::StatusOr<std::byte*> Stage(const BufferView& view, bool reads);

  GpuResources& resources_;
  Workspace& workspace_;
  void* const stream_;
  size_t slots_used_ = 0;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<StagedOutput> outputs_;
};

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_NCCL_STAGING_H_
