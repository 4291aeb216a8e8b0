// The algebraic rules. Each returns a value that may replace `x`, or null and adds nothing.
//
// A rule leaves every bit of the result as it is, except that it may change the order of a sum.
// What it adds is simplified in turn, so it must make progress.

#ifndef XLA_LIKE_HLO_PASSES_SIMPLIFY_RULES_H_
#define XLA_LIKE_HLO_PASSES_SIMPLIFY_RULES_H_

#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {

HloInstruction* SimplifyReshape(HloBuilder& builder, const HloInstruction& x);
HloInstruction* SimplifyTranspose(HloBuilder& builder, const HloInstruction& x);
HloInstruction* SimplifyBroadcast(HloBuilder& builder, const HloInstruction& x);
// Moves broadcasts and transposes from the operands of an elementwise instruction to its result.
HloInstruction* SinkDataMovement(HloBuilder& builder, const HloInstruction& x);

// For slice, dynamic-slice, dynamic-update-slice, concatenate, pad and reverse.
HloInstruction* SimplifySlicing(HloBuilder& builder, const HloInstruction& x);

HloInstruction* SimplifyElementwise(HloBuilder& builder, const HloInstruction& x);
HloInstruction* SimplifyDot(HloBuilder& builder, const HloInstruction& x);
HloInstruction* SimplifyReduce(HloBuilder& builder, const HloInstruction& x);

// Whether `to` holds every value of `from`.
bool IsWidening(ElementType from, ElementType to);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PASSES_SIMPLIFY_RULES_H_
