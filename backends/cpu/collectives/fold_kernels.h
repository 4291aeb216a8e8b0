// The vector loops under reduce_kernels.h.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FOLD_KERNELS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FOLD_KERNELS_H_

#include "xla_like/backends/cpu/collectives/reduce_kernels.h"

namespace xla_like {

using FoldKernel = void (*)(Sources sources, Destinations destinations, int64_t bytes,
                            Streamed streamed);

// The kernel for this processor. Null for custom reductions and for floats of under 16 bits.
FoldKernel FindFoldKernel(ElementType type, ReductionKind kind);

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FOLD_KERNELS_H_
