// Copies one computation's instructions into another.

#ifndef XLA_LIKE_HLO_COPY_BODY_H_
#define XLA_LIKE_HLO_COPY_BODY_H_

#include "xla_like/hlo/module.h"

namespace xla_like {

// Adds all of `source` but its parameters, for which `arguments` stand, at the end of `target` or
// just before `before`. Returns what stands for the root.
HloInstruction* CopyBody(const HloComputation& source, InstructionSpan arguments,
                         HloComputation& target, HloInstruction* before = nullptr);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_COPY_BODY_H_
