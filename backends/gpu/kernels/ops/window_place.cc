#include "xla_like/backends/gpu/kernels/ops/window_place.h"

#include <algorithm>
#include <cstdlib>

namespace xla_like::kernels::cuda {

void AddWindowTypes(KernelSource& source, const Shape& operand, const Window& window,
                    int64_t count) {
  auto reach = static_cast<double>(std::max(operand.element_count(), count));
  for (const WindowDimension& dim : window) {
    reach = std::max(reach, static_cast<double>(operand.element_count()) * dim.base_dilation +
                                std::abs(dim.padding_low) + std::abs(dim.padding_high) +
                                dim.stride + dim.window_dilation);
  }
  source.Add("using Offset = $0;\nusing Index = u$0;",
             OffsetType(static_cast<int64_t>(std::min(reach, 0x1p62))));
}

void AddWindowPlace(KernelSource& source, const Window& window, DimSpan dims, DimSpan strides,
                    absl::Span<const std::string> windows, absl::Span<const std::string> places) {
  source.Add("bool is_inside = true;\nIndex offset = 0;");
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowDimension& dim = window[i];
    source.Add("const Offset x$0 = Offset($1) * $2 + Offset($3) * $4 + $5;", i, windows[i],
               dim.stride, places[i], dim.window_dilation, -dim.padding_low);
    if (dim.padding_low > 0 || dim.padding_high > 0 || dim.base_dilation > 1) {
      source.Add("is_inside &= (x$0 >= 0) & (x$0 % $1 == 0) & (x$0 / $1 < $2);", i,
                 dim.base_dilation, dims[i]);
    }
    source.Add("offset += Index(x$0) / $1 * $2;", i, dim.base_dilation, strides[i]);
  }
}

Dims SizesOf(const Window& window) {
  Dims sizes;
  for (const WindowDimension& dim : window) sizes.push_back(dim.size);
  return sizes;
}

}  // namespace xla_like::kernels::cuda
