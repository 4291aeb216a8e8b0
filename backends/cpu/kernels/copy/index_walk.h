// Steps through a box of indices, keeping an offset into each of several arrays.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_INDEX_WALK_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_INDEX_WALK_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::kernels {

template <size_t kArrays>
class IndexWalk {
 public:
  using Offsets = std::array<int64_t, kArrays>;

  IndexWalk() : IndexWalk({}, {}) {}
  // Dimensions that follow on in every array are walked as one.
  IndexWalk(DimSpan dims, const std::array<DimSpan, kArrays>& strides) : size_(Product(dims)) {
    for (size_t i = 0; i < dims.size(); ++i) {
      if (dims[i] <= 1) continue;
      Axis axis = {dims[i], {}};
      for (size_t array = 0; array < kArrays; ++array) axis.strides[array] = strides[array][i];
      Offsets extent = {};
      Advance(extent, axis, axis.size);
      if (!axes_.empty() && axes_.back().strides == extent) {
        axes_.back() = {axes_.back().size * axis.size, axis.strides};
      } else {
        axes_.push_back(axis);
      }
    }
    if (axes_.empty()) axes_.push_back({1, {}});
  }

  int64_t size() const { return size_; }

  Offsets At(int64_t point) const {
    Offsets offsets = {};
    for (auto axis = axes_.rbegin(); point != 0; point /= axis++->size) {
      Advance(offsets, *axis, point % axis->size);
    }
    return offsets;
  }

  // From one point to the next in the innermost dimension.
  const Offsets& row_steps() const { return axes_.back().strides; }

  // Covers the points from `begin` to `end` in row-major order, with calls of visit(offsets, count)
  // for at most `limit` neighbours in the innermost dimension.
  template <typename Visit>
  void ForEachRow(int64_t begin, int64_t end, int64_t limit, const Visit& visit) const {
    const int64_t size = axes_.back().size;
    while (begin < end) {
      const int64_t count = std::min({limit, end - begin, size - (begin == 0 ? 0 : begin % size)});
      visit(At(begin), count);
      begin += count;
    }
  }

  // The same with a call of visit(offsets) for each point.
  template <typename Visit>
  void ForEach(int64_t begin, int64_t end, const Visit& visit) const {
    const Axis row = axes_.back();
    ForEachRow(begin, end, row.size, [&](Offsets offsets, int64_t count) {
      for (; count > 0; --count, Advance(offsets, row, 1)) visit(offsets);
    });
  }

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    ForEach(0, size_, visit);
  }

 private:
  struct Axis {
    int64_t size;
    Offsets strides;
  };

  static void Advance(Offsets& offsets, const Axis& axis, int64_t steps) {
    for (size_t array = 0; array < kArrays; ++array) offsets[array] += steps * axis.strides[array];
  }

  std::vector<Axis> axes_;
  int64_t size_;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_INDEX_WALK_H_
