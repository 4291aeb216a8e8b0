// Views of the memory that a collective reads and writes.

#ifndef XLA_LIKE_CORE_BUFFER_VIEW_H_
#define XLA_LIKE_CORE_BUFFER_VIEW_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

namespace xla_like {

enum class MemoryKind : uint8_t {
  kPlain,    // Any host memory. Peers never write to it.
  kLibrary,  // From Collectives::Allocate. Peers on the host may read and write it in place.
  kDevice,
};

// A sequence of bytes: contiguous runs, repeated along up to kMaxAxes strided axes. Collectives see
// only the sequence. To gather [rows, N * width] along its columns, for example, view the result
// with runs of `width` and the axes {N, width}, {rows, N * width}.
//
// A view owns nothing. A run holds whole elements, and runs do not overlap.
class BufferView {
 public:
  static constexpr int kMaxAxes = 4;

  struct Axis {
    int64_t count;
    int64_t stride;  // In bytes, positive.
    friend bool operator==(const Axis&, const Axis&) = default;
  };

  // The contiguous bytes from some position to the end of its run.
  struct Run {
    std::byte* data;
    int64_t bytes;
  };

  BufferView() = default;
  BufferView(const void* data, int64_t bytes, MemoryKind kind = MemoryKind::kPlain)
      : data_(static_cast<std::byte*>(const_cast<void*>(data))),
        bytes_(bytes),
        run_bytes_(bytes),
        kind_(kind) {}

  // Views a vector, array or span.
  template <typename Container>
  static BufferView Of(const Container& values) {
    return BufferView(values.data(), values.size() * sizeof(*values.data()));
  }

  // `axes` go from the slowest to the fastest. Axes that adjoin are merged; the result is empty if
  // more than kMaxAxes remain.
  static std::optional<BufferView> Strided(const void* data, int64_t run_bytes,
                                           std::span<const Axis> axes,
                                           MemoryKind kind = MemoryKind::kPlain);

  // The same pattern at another address, for a view that is planned once and bound many times.
  BufferView At(const void* data, MemoryKind kind) const {
    BufferView view = *this;
    view.data_ = static_cast<std::byte*>(const_cast<void*>(data));
    view.kind_ = kind;
    return view;
  }

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  int64_t run_bytes() const { return run_bytes_; }
  std::span<const Axis> axes() const { return {axes_.data(), num_axes_}; }
  MemoryKind kind() const { return kind_; }
  bool contiguous() const { return num_axes_ == 0; }

  // The distance from data() to just past the last byte.
  int64_t extent() const { return contiguous() ? bytes_ : StridedExtent(); }

  // `position` counts bytes of the sequence, and is below bytes().
  Run RunAt(int64_t position) const {
    return contiguous() ? Run{data_ + position, bytes_ - position} : StridedRunAt(position);
  }

  // Whether the bytes of `part` are exactly this view's, from `position` on and in the same order.
  bool HoldsAt(int64_t position, const BufferView& part) const;

  // Copies `bytes` of the sequence, from `position` on, out to or in from contiguous memory.
  void Read(int64_t position, int64_t bytes, void* to) const;
  void Write(int64_t position, int64_t bytes, const void* from) const;
  void Zero() const;

 private:
  int64_t StridedExtent() const;
  Run StridedRunAt(int64_t position) const;

  std::byte* data_ = nullptr;
  int64_t bytes_ = 0;
  int64_t run_bytes_ = 0;
  MemoryKind kind_ = MemoryKind::kPlain;
  uint8_t num_axes_ = 0;
  std::array<Axis, kMaxAxes> axes_ = {};
};

// Copies between positions of two views. The two ranges are the same memory or do not overlap.
void CopyBytes(const BufferView& from, int64_t from_position, const BufferView& to,
               int64_t to_position, int64_t bytes);

// Owned memory, aligned to a cache line. Copies share it. It may outlive its allocator.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<std::byte> data, int64_t bytes, MemoryKind kind)
      : data_(std::move(data)), bytes_(bytes), kind_(kind) {}

  std::byte* data() const { return data_.get(); }
  int64_t bytes() const { return bytes_; }
  MemoryKind kind() const { return kind_; }

  template <typename T>
  std::span<T> As() const {
    return {reinterpret_cast<T*>(data()), bytes_ / sizeof(T)};
  }

  BufferView view() const { return view(0, bytes_); }
  BufferView view(int64_t offset, int64_t bytes) const { return {data() + offset, bytes, kind_}; }

 private:
  std::shared_ptr<std::byte> data_;
  int64_t bytes_ = 0;
  MemoryKind kind_ = MemoryKind::kPlain;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_BUFFER_VIEW_H_
