// Exact conversion of one value to and from the floats of under 32 bits. This is the definition
// that the vector kernels are tested against.

#ifndef XLA_LIKE_CORE_NARROW_FLOAT_H_
#define XLA_LIKE_CORE_NARROW_FLOAT_H_

#include <cstdint>

#include "xla_like/core/element_type.h"

namespace xla_like {

// `type` must satisfy IsNarrowFloat.
float DecodeNarrowFloat(ElementType type, uint16_t bits);

// Rounds to nearest, ties to even. Overflow gives infinity; in a type without one, NaN; in a type
// with neither, the largest value.
uint16_t EncodeNarrowFloat(ElementType type, double value);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_NARROW_FLOAT_H_
