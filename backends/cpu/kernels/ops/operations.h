// The kernels of the instructions that are never fused. `device` runs the computations they call.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_OPERATIONS_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_OPERATIONS_H_

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {

KernelOr CompileReshape(const HloInstruction& reshape);
KernelOr CompileBitcastConvert(const HloInstruction& bitcast);
KernelOr CompilePad(const HloInstruction& pad);

KernelOr CompileMap(const HloInstruction& map, const Device& device);
KernelOr CompileReduce(const HloInstruction& reduce, const Device& device);
KernelOr CompileReduceWindow(const HloInstruction& reduce, const Device& device);
KernelOr CompileScan(const HloInstruction& reduce, int64_t dimension, const Device& device);
KernelOr CompileSelectAndScatter(const HloInstruction& instruction, const Device& device);

KernelOr CompileGather(const HloInstruction& gather);
KernelOr CompileScatter(const HloInstruction& scatter, const Device& device);

KernelOr CompileSort(const HloInstruction& sort, const Device& device);
KernelOr CompileTopK(const HloInstruction& topk);

KernelOr CompileRngBitGenerator(const HloInstruction& generator);

KernelOr CompileLogGamma(const HloInstruction& call);
KernelOr CompileDigamma(const HloInstruction& call);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_OPERATIONS_H_
