// Functions of complex numbers, in terms of real ones.

#ifndef XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_COMPLEX_MATH_H_
#define XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_COMPLEX_MATH_H_

#include <optional>

#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/hlo/opcode.h"

namespace xla_like::kernels {

// Nothing if `opcode` is not defined on complex numbers. A unary one ignores `rhs`.
std::optional<Element> EmitComplex(HloOpcode opcode, const Element& lhs, const Element& rhs);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_COMPLEX_MATH_H_
