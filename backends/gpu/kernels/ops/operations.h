// The instructions that are not fused. The computations that they call must be IsScalarCode, and
// their results not empty.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_OPERATIONS_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_OPERATIONS_H_

#include "xla_like/backends/gpu/kernels/codegen/gpu_kernel.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

// What a thread may have to hold of the arrays of a sort, a scatter or a window, together.
inline constexpr int64_t kMaxRecordBytes = 96;

void CompileMap(const HloInstruction& map, GpuKernel& kernel);
void CompilePad(const HloInstruction& pad, GpuKernel& kernel);
absl::Status CompileRngBitGenerator(const HloInstruction& generator, GpuKernel& kernel);

void CompileReduceWindow(const HloInstruction& reduce, GpuKernel& kernel);
void CompileScan(const HloInstruction& reduce, int64_t dimension, GpuKernel& kernel);
void CompileSelectAndScatter(const HloInstruction& instruction, GpuKernel& kernel);

void CompileScatter(const HloInstruction& scatter, GpuKernel& kernel);
// Also for topk.
void CompileSort(const HloInstruction& sort, GpuKernel& kernel);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_OPS_OPERATIONS_H_
