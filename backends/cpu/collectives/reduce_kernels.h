// The arithmetic and the copying of CPU collectives, on contiguous memory of any alignment.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_REDUCE_KERNELS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_REDUCE_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "xla_like/core/element_type.h"
#include "xla_like/core/reduction.h"

namespace xla_like {

using Sources = std::span<const std::byte* const>;
using Destinations = std::span<std::byte* const>;

// How many destinations, from the first on, are written past the caches. That pays for data that
// would not stay in them anyway.
struct Streamed {
  size_t count = 0;
};

// Folds one or more `sources` from left to right, and writes the result to every destination. A
// destination may be one of the sources. Narrow floats are rounded once, at the end.
void ReduceElements(ElementType type, const Reduction& reduction, Sources sources,
                    Destinations destinations, int64_t count, Streamed streamed = {});

// Copies `source` to every destination. A destination is the source itself or does not overlap it.
void CopyToAll(const std::byte* source, Destinations destinations, int64_t bytes,
               Streamed streamed = {});

// The type in which partial results travel: f32 for a built-in reduction of narrow floats, and
// otherwise `type`. simd/narrow_float_arrays.h converts to and from it.
constexpr ElementType AccumulatorType(ElementType type, ReductionKind kind) {
  return IsNarrowFloat(type) && kind != ReductionKind::kCustom ? ElementType::kF32 : type;
}

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_REDUCE_KERNELS_H_
