// A row of the windows of a gather or a scatter, and the copies between them and another array.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_ROW_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_ROW_H_

#include <cstddef>
#include <cstdint>
#include <limits>

#include "xla_like/core/element_type.h"

namespace xla_like::kernels {

// Windows that lie anywhere in an operand, and evenly spaced in the other array. In elements.
struct WindowRow {
  static constexpr int64_t kCapacity = 512;
  // Marks a start that had to be clamped, and so makes it negative.
  static constexpr int64_t kClamped = std::numeric_limits<int64_t>::min();

  bool is_clamped(int64_t i) const { return starts[i] < 0; }
  int64_t start(int64_t i) const { return starts[i] & ~kClamped; }
  int64_t other(int64_t i) const { return first_other + i * other_step; }

  const int64_t* starts;
  int64_t count;
  int64_t first_other, other_step;
};

// One number of an index vector.
struct IndexComponent {
  int64_t offset, highest, stride;
};

// Clamps the component of `count` index vectors, `step` apart, and adds what it comes to to
// `starts`.
using ComponentAdder = void (*)(const std::byte* indices, int64_t step, IndexComponent component,
                                int64_t count, int64_t* starts);
ComponentAdder FindComponentAdder(ElementType type);

// starts[i] = first + i * step.
void SpaceEvenly(int64_t first, int64_t step, int64_t count, int64_t* starts);

// Each window is `run` neighbouring elements of `width` bytes. Writing skips the clamped ones.
void ReadWindows(WindowRow row, int64_t width, int64_t run, const std::byte* operand,
                 std::byte* other);
void WriteWindows(WindowRow row, int64_t width, int64_t run, const std::byte* other,
                  std::byte* operand);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_ROW_H_
