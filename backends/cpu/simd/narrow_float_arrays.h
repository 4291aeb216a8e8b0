// Vector conversion between f32 and the narrow floats, with the results of core/narrow_float.h.

#ifndef XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_ARRAYS_H_
#define XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_ARRAYS_H_

#include <cstdint>

#include "xla_like/core/element_type.h"

namespace xla_like {

// `type` satisfies IsNarrowFloat. The arrays do not overlap.
void WidenToF32(ElementType type, const void* from, float* to, int64_t count);
void NarrowFromF32(ElementType type, const float* from, void* to, int64_t count);

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_ARRAYS_H_
