#include "xla_like/core/buffer_view.h"

#include <algorithm>
#include <cstring>

namespace xla_like {
namespace {

template <int64_t kBytes>
void CopyFixedRuns(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
                   int64_t runs) {
  for (int64_t i = 0; i < runs; ++i)
    std::memcpy(to + i * to_stride, from + i * from_stride, kBytes);
}

void CopyRuns(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
              int64_t runs, int64_t run_bytes) {
  // A call to memcpy would cost more than moving a short run.
  switch (run_bytes) {
    case 1:
      return CopyFixedRuns<1>(from, from_stride, to, to_stride, runs);
    case 2:
      return CopyFixedRuns<2>(from, from_stride, to, to_stride, runs);
    case 4:
      return CopyFixedRuns<4>(from, from_stride, to, to_stride, runs);
    case 8:
      return CopyFixedRuns<8>(from, from_stride, to, to_stride, runs);
    case 16:
      return CopyFixedRuns<16>(from, from_stride, to, to_stride, runs);
    case 32:
      return CopyFixedRuns<32>(from, from_stride, to, to_stride, runs);
    default:
      for (int64_t i = 0; i < runs; ++i) {
        std::memcpy(to + i * to_stride, from + i * from_stride, run_bytes);
      }
  }
}

// Covers a range of a strided view with calls of visit(first run, stride, runs, bytes of each run,
// bytes covered before).
template <typename Visit>
void ForEachRowOfRuns(const BufferView& view, int64_t position, int64_t bytes, Visit visit) {
  const BufferView::Axis fastest = view.axes().back();
  for (int64_t done = 0; done < bytes;) {
    BufferView::Run run = view.RunAt(position + done);
    run.bytes = std::min(run.bytes, bytes - done);
    int64_t runs = 1;
    if (run.bytes == view.run_bytes()) {
      const int64_t index = (position + done) / run.bytes % fastest.count;
      runs = std::min(fastest.count - index, (bytes - done) / run.bytes);
    }
    visit(run.data, fastest.stride, runs, run.bytes, done);
    done += runs * run.bytes;
  }
}

}  // namespace

std::optional<BufferView> BufferView::Strided(const void* data, int64_t run_bytes,
                                              std::span<const Axis> axes, MemoryKind kind) {
  int64_t bytes = run_bytes;
  for (const Axis& axis : axes) bytes *= axis.count;
  if (bytes == 0) return BufferView(data, 0, kind);

  BufferView view(data, run_bytes, kind);
  view.bytes_ = bytes;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->count == 1) continue;
    Axis* faster = view.contiguous() ? nullptr : &view.axes_[view.num_axes_ - 1];
    if (faster == nullptr && axis->stride == view.run_bytes_) {
      view.run_bytes_ *= axis->count;
    } else if (faster != nullptr && axis->stride == faster->count * faster->stride) {
      faster->count *= axis->count;
    } else if (view.num_axes_ == kMaxAxes) {
      return std::nullopt;
    } else {
      view.axes_[view.num_axes_++] = *axis;
    }
  }
  std::reverse(view.axes_.begin(), view.axes_.begin() + view.num_axes_);
  return view;
}

int64_t BufferView::StridedExtent() const {
  int64_t extent = run_bytes_;
  for (const Axis& axis : axes()) extent += (axis.count - 1) * axis.stride;
  return extent;
}

BufferView::Run BufferView::StridedRunAt(int64_t position) const {
  const int64_t within = position % run_bytes_;
  int64_t run = position / run_bytes_;
  std::byte* address = data_ + within;
  for (int i = num_axes_ - 1; i > 0; --i) {
    address += run % axes_[i].count * axes_[i].stride;
    run /= axes_[i].count;
  }
  return {address + run * axes_[0].stride, run_bytes_ - within};
}

bool BufferView::HoldsAt(int64_t position, const BufferView& part) const {
  if (position + part.bytes() > bytes_) return false;
  if (position == 0 && data_ == part.data_ && run_bytes_ == part.run_bytes_ &&
      axes_ == part.axes_) {
    return true;
  }
  for (int64_t done = 0; done < part.bytes();) {
    const Run ours = RunAt(position + done);
    const Run theirs = part.RunAt(done);
    if (ours.data != theirs.data) return false;
    done += std::min(ours.bytes, theirs.bytes);
  }
  return true;
}

void BufferView::Read(int64_t position, int64_t bytes, void* to) const {
  if (bytes == 0) return;
  if (contiguous()) {
    std::memcpy(to, data_ + position, bytes);
    return;
  }
  ForEachRowOfRuns(*this, position, bytes,
                   [to](std::byte* first, int64_t stride, int64_t runs, int64_t size, int64_t at) {
                     CopyRuns(first, stride, static_cast<std::byte*>(to) + at, size, runs, size);
                   });
}

void BufferView::Write(int64_t position, int64_t bytes, const void* from) const {
  if (bytes == 0) return;
  if (contiguous()) {
    std::memcpy(data_ + position, from, bytes);
    return;
  }
  ForEachRowOfRuns(
      *this, position, bytes,
      [from](std::byte* first, int64_t stride, int64_t runs, int64_t size, int64_t at) {
        CopyRuns(static_cast<const std::byte*>(from) + at, size, first, stride, runs, size);
      });
}

void BufferView::Zero() const {
  for (int64_t position = 0; position < bytes_; position += run_bytes_) {
    std::memset(RunAt(position).data, 0, run_bytes_);
  }
}

void CopyBytes(const BufferView& from, int64_t from_position, const BufferView& to,
               int64_t to_position, int64_t bytes) {
  constexpr int64_t kLongRun = 256;
  std::array<std::byte, 4096> bounce;
  for (int64_t done = 0; done < bytes;) {
    const BufferView::Run source = from.RunAt(from_position + done);
    const BufferView::Run target = to.RunAt(to_position + done);
    const int64_t left = bytes - done;
    int64_t step = std::min(left, std::max(source.bytes, target.bytes));
    if (source.data == target.data) {
      step = std::min({left, source.bytes, target.bytes});
    } else if (step < std::min(left, kLongRun)) {
      step = std::min<int64_t>(left, bounce.size());
      from.Read(from_position + done, step, bounce.data());
      to.Write(to_position + done, step, bounce.data());
    } else if (source.bytes >= step) {
      to.Write(to_position + done, step, source.data);
    } else {
      from.Read(from_position + done, step, target.data);
    }
    done += step;
  }
}

}  // namespace xla_like
