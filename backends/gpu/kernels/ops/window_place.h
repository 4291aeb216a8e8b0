// Where one place of one window lies in an operand that is padded and dilated only in thought.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_WINDOW_PLACE_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_WINDOW_PLACE_H_

#include <string>

#include "xla_like/backends/gpu/kernels/codegen/kernel_source.h"
#include "xla_like/hlo/attributes.h"

namespace xla_like::kernels::cuda {

// Defines `Offset` and `Index`, which hold any position in the padded operand, and also `count`.
void AddWindowTypes(KernelSource& source, const Shape& operand, const Window& window,
                    int64_t count);

// Defines `is_inside` and `offset`, given the coordinates of the window and
// of the place in it. `dims` and `strides` are those of the operand.
void AddWindowPlace(KernelSource& source, const Window& window, DimSpan dims, DimSpan strides,
                    absl::Span<const std::string> windows, absl::Span<const std::string> places);

Dims SizesOf(const Window& window);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_WINDOW_PLACE_H_
