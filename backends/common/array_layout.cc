#include "xla_like/backends/common/array_layout.h"

#include <algorithm>

#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like::kernels {
namespace {

// How many elements a negative padding removes from its end.
int64_t ElementsCut(int64_t padding, int64_t step) {
  return padding >= 0 ? 0 : (step - 1 - padding) / step;
}

}  // namespace

Dims ByteStrides(DimSpan dims, int64_t width) {
  Dims strides = RowMajorStrides(dims);
  for (int64_t& stride : strides) stride *= width;
  return strides;
}

std::optional<int64_t> JointStride(const Shape& shape, DimSpan dimensions) {
  const Dims strides = RowMajorStrides(shape.dims());
  std::optional<int64_t> stride;
  for (const int64_t dimension : dimensions) {
    if (shape.dim(dimension) == 1) continue;
    if (stride && *stride != strides[dimension] * shape.dim(dimension)) return std::nullopt;
    stride = strides[dimension];
  }
  return stride.value_or(1);
}

int64_t InnermostDimension(const Shape& shape) {
  int64_t dimension = shape.rank() - 1;
  while (dimension > 0 && shape.dim(dimension) == 1) --dimension;
  return dimension;
}

Padding PaddingOf(const Window& window) {
  Padding padding;
  for (const WindowDimension& dim : window) {
    padding.push_back({dim.padding_low, dim.padding_high, dim.base_dilation - 1});
  }
  return padding;
}

absl::Status CheckPaddedSize(DimSpan dims, const Padding& padding) {
  double elements = 1;
  for (size_t i = 0; i < dims.size(); ++i) {
    const double spread = static_cast<double>(dims[i] - 1) * (padding[i].interior + 1) + 1;
    elements *= std::max(std::max(spread, 0.0) + padding[i].low + padding[i].high, 1.0);
  }
  if (elements <= kMaxShapeBytes) return absl::OkStatus();
  return InvalidArgument("the padded operand would have over ", kMaxShapeBytes, " elements");
}

PaddedLayout::PaddedLayout(int64_t width, DimSpan dims, DimSpan strides, const Padding& padding) {
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t gaps = std::max<int64_t>(dims[i] - 1, 0) * padding[i].interior;
    padded_dims.push_back(std::max<int64_t>(padding[i].low + dims[i] + gaps + padding[i].high, 0));
  }
  const Dims padded_strides = ByteStrides(padded_dims, width);
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t step = padding[i].interior + 1;
    const int64_t first = ElementsCut(padding[i].low, step);
    kept.push_back(std::max<int64_t>(dims[i] - first - ElementsCut(padding[i].high, step), 0));
    to_strides.push_back(kept[i] > 1 ? padded_strides[i] * step : 0);
    if (kept[i] == 0) continue;
    from_offset += first * strides[i];
    to_offset += (padding[i].low + first * step) * padded_strides[i];
  }
}

}  // namespace xla_like::kernels
