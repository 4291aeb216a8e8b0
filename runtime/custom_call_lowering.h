// Turns the custom calls that an embedder has registered into steps.

#ifndef XLA_LIKE_RUNTIME_CUSTOM_CALL_LOWERING_H_
#define XLA_LIKE_RUNTIME_CUSTOM_CALL_LOWERING_H_

#include <vector>

#include "absl/status/status.h"
#include "xla_like/runtime/custom_call.h"
#include "xla_like/runtime/routine_builder.h"

namespace xla_like::runtime {

// Its step reads the site's operands and writes its results, in order.
struct PreparedCustomCall {
  CustomCallSite site;
  CustomCallFunction function;
  std::vector<int32_t>
      initial_operands;  // For each result: the operand that it starts as, or kNone.
};

absl::Status LowerCustomCall(const HloInstruction& call, const CustomCallTarget& target,
                             DeviceGrid grid, RoutineBuilder& builder);

// Adds what is registered to a device's refusal of `instruction`, if a custom call is the cause.
absl::Status ExplainMissingKernel(const HloInstruction& instruction,
                                  const CustomCallTargets& targets, const absl::Status& refusal);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_CUSTOM_CALL_LOWERING_H_
