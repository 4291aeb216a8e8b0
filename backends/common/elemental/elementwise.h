// The meaning of each elementwise instruction, in terms of lane operations.

#ifndef XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_ELEMENTWISE_H_
#define XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_ELEMENTWISE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

// The elementwise opcodes, copy, and a bitcast-convert that keeps the width.
bool ActsOnEachElement(const HloInstruction& instruction);

absl::StatusOr<Element> EmitElementwise(const HloInstruction& instruction,
                                        absl::Span<const Element> operands);

// The lane operation that does all of an associative, commutative `opcode` on a real `type`.
std::optional<LaneOp> AssociativeOp(HloOpcode opcode, ElementType type);

// The same, if `reducer` is just such an opcode applied to its two parameters.
std::optional<LaneOp> AssociativeOp(const HloComputation& reducer);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_ELEMENTWISE_H_
