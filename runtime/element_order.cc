#include "xla_like/runtime/element_order.h"

#include <algorithm>

namespace xla_like::runtime {

ElementOrder::ElementOrder(ElementType type, DimSpan dims, DimSpan strides)
    : element_bytes_(ByteWidth(type)) {
  if (Product(dims) == 0) {
    element_bytes_ = 0;
    return;
  }
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    const BufferView::Axis axis = {dims[i], strides[i] * element_bytes_};
    if (!axes_.empty() && axes_.back().stride == axis.count * axis.stride) {
      axes_.back() = {axes_.back().count * axis.count, axis.stride};
    } else {
      axes_.push_back(axis);
    }
  }
}

ElementOrder ElementOrder::Dense(const Shape& shape) {
  return {shape.type(), {shape.element_count()}, {1}};
}

std::optional<size_t> ElementOrder::CutAfter(int64_t count) {
  size_t position = 0;
  for (; count > 1; ++position) {
    const BufferView::Axis axis = axes_[position];
    if (count % axis.count == 0) {
      count /= axis.count;
    } else if (axis.count % count == 0) {
      const int64_t rest = axis.count / count;
      axes_[position].count = rest;
      axes_.insert(axes_.begin() + position, {count, axis.stride * rest});
      count = 1;
    } else {
      return std::nullopt;
    }
  }
  return position;
}

std::optional<ElementOrder> ElementOrder::Blocks(const Shape& shape, int64_t dimension,
                                                 int64_t count) const {
  ElementOrder order = *this;
  const int64_t outer = Product(DimSpan(shape.dims()).first(dimension));
  if (element_bytes_ == 0 || outer == 1 || count == 1) return order;
  const std::optional<size_t> begin = order.CutAfter(outer);
  const std::optional<size_t> end = order.CutAfter(outer * count);
  if (!begin || !end) return std::nullopt;
  std::rotate(order.axes_.begin(), order.axes_.begin() + *begin, order.axes_.begin() + *end);
  return order;
}

std::optional<BufferView> ElementOrder::ToPattern() const {
  int64_t run_bytes = element_bytes_;
  std::span<const BufferView::Axis> axes(axes_.data(), axes_.size());
  for (; !axes.empty() && axes.back().stride == run_bytes; axes = axes.first(axes.size() - 1)) {
    run_bytes *= axes.back().count;
  }
  if (axes.empty()) return BufferView(nullptr, run_bytes);
  return BufferView::Strided(nullptr, run_bytes, axes);
}

}  // namespace xla_like::runtime
