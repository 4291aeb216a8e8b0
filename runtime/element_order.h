// Where the elements of an array lie in memory, in a form that becomes a strided BufferView.

#ifndef XLA_LIKE_RUNTIME_ELEMENT_ORDER_H_
#define XLA_LIKE_RUNTIME_ELEMENT_ORDER_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "xla_like/core/buffer_view.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::runtime {

// A sequence of elements. It forgets the array's dimensions, so a reshape does not change it.
class ElementOrder {
 public:
  // Row-major order of an array with these dimensions and strides, both in elements.
  ElementOrder(ElementType type, DimSpan dims, DimSpan strides);
  static ElementOrder Dense(const Shape& shape);

  // Reads the sequence as an array of `shape`, cuts that into `count` equal blocks along
  // `dimension`, and lists one block after another. Empty if strides cannot express that.
  std::optional<ElementOrder> Blocks(const Shape& shape, int64_t dimension, int64_t count) const;

  // Empty if that takes more axes than a view has.
  std::optional<BufferView> ToPattern() const;

 private:
  // Returns the position in `axes_` before which the counts multiply to `count`, splitting an axis
  // to make one.
  std::optional<size_t> CutAfter(int64_t count);

  int64_t element_bytes_;
  absl::InlinedVector<BufferView::Axis, 6> axes_;  // Slowest first.
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_ELEMENT_ORDER_H_
