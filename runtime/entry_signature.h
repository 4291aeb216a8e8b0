// The arguments and results of an execution, as the caller sees them.

#ifndef XLA_LIKE_RUNTIME_ENTRY_SIGNATURE_H_
#define XLA_LIKE_RUNTIME_ENTRY_SIGNATURE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

Shape TupleOfShapes(InstructionSpan instructions);

// For each leaf of `result`, the leaf of the tuple `parameters` that an alias pairs it with, or
// kNone. An error names `attribute`.
absl::StatusOr<std::vector<int32_t>> AliasedLeaves(absl::string_view attribute,
                                                   const std::vector<InputOutputAlias>& aliases,
                                                   const Shape& parameters, const Shape& result);

// For each leaf of the entry's result, the parameter leaf that `input_output_alias` pairs it with.
absl::StatusOr<std::vector<int32_t>> DonatedLeaves(const HloModule& module);

// Fills in the plan's arguments, results and memory use, once its routines are there.
void DescribeEntry(const std::vector<int32_t>& donated_leaves, Plan& plan);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_ENTRY_SIGNATURE_H_
