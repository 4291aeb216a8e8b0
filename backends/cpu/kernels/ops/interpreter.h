// Runs a computation with no collectives as one kernel, an instruction at a time. It is the way out
// for a reducer or comparator that holds loops, branches or arrays.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_INTERPRETER_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_INTERPRETER_H_

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {

// The kernel's operands are the leaves of the parameters. Its results may be any of them.
KernelOr CompileComputation(const HloComputation& computation, const Device& device);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_INTERPRETER_H_
