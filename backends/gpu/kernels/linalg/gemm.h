// Dots through cuBLAS.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_GEMM_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_GEMM_H_

#include <optional>

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

// An operand as a batch of matrices. Strides are in elements.
struct Matrices {
  int64_t batch_stride;
  int64_t leading;  // The stride of whichever dimension is not contiguous.
  bool is_depth_contiguous;
};

// Nothing if cuBLAS cannot walk these dimensions where they are.
std::optional<Matrices> AsMatrices(const Shape& shape, DimSpan batch, DimSpan contracting);

inline bool IsHalf(ElementType type) {
  return type == ElementType::kF16 || type == ElementType::kBF16;
}

// Whether cuBLAS multiplies two arrays of `operands` into one of `result`.
bool HasGemm(ElementType operands, ElementType result);

// False, with nothing done, if cuBLAS cannot take the dot as it is.
bool CompileIfGemm(const HloInstruction& dot, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_LINALG_GEMM_H_
