#include "xla_like/backends/gpu/cuda/view_copier.h"

#include <bit>

#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

constexpr int kMaxWordBytes = 16;

// A view in words: its run, then its axes from the fastest. The kernel declares the same.
struct WordView {
  std::byte* data;
  uint64_t counts[BufferView::kMaxAxes + 1];
  uint64_t strides[BufferView::kMaxAxes + 1];
  int num_axes;
};
static_assert(BufferView::kMaxAxes == 4);

constexpr char kSource[] =
#include "backends/gpu/cuda/copy_view.cuh.inc"
    ;

// Its lowest set bit is the widest word that the view can be moved in.
uint64_t AlignmentBits(const BufferView& view) {
  uint64_t bits = reinterpret_cast<uintptr_t>(view.data()) | view.run_bytes();
  for (const BufferView::Axis& axis : view.axes()) bits |= axis.stride;
  return bits;
}

WordView InWords(const BufferView& view, uint64_t word_bytes) {
  WordView words = {view.data(), {view.run_bytes() / word_bytes}, {word_bytes}, 0};
  for (size_t axis = view.axes().size(); axis-- > 0;) {
    words.counts[++words.num_axes] = view.axes()[axis].count;
    words.strides[words.num_axes] = view.axes()[axis].stride;
  }
  return words;
}

}  // namespace

absl::StatusOr<ViewCopier> ViewCopier::Create(std::shared_ptr<Gpu> gpu) {
  XL_ASSIGN_OR_RETURN(void* kernel, gpu->Function(kSource, "copy_view"));
  return ViewCopier(std::move(gpu), kernel);
}

absl::Status ViewCopier::Copy(const BufferView& from, const BufferView& to, void* stream) const {
  if (to.bytes() == 0 || to.HoldsAt(0, from)) return absl::OkStatus();
  if (!from.contiguous() || !to.contiguous()) return CopyStrided(from, to, stream);
  return gpu_->Check(gpu_->driver().cuMemcpyAsync(to.data(), from.data(), to.bytes(), stream),
                     "copying GPU memory");
}

absl::Status ViewCopier::Zero(const BufferView& view, void* stream) const {
  if (view.bytes() == 0) return absl::OkStatus();
  if (!view.contiguous()) return CopyStrided(BufferView(), view, stream);
  return gpu_->Check(gpu_->driver().cuMemsetD8Async(view.data(), 0, view.bytes(), stream),
                     "zeroing GPU memory");
}

absl::Status ViewCopier::CopyStrided(const BufferView& from, const BufferView& to,
                                     void* stream) const {
  const uint64_t word_bytes =
      uint64_t{1} << std::countr_zero(AlignmentBits(from) | AlignmentBits(to) | kMaxWordBytes);
  const int64_t count = to.bytes() / word_bytes;
  return gpu_->LaunchWith(kernel_, gpu_->StridingShape(count), stream, InWords(from, word_bytes),
                          InWords(to, word_bytes), count);
}

}  // namespace xla_like::gpu
