// Runs a module with and without passes, on the same inputs.

#ifndef XLA_LIKE_TESTS_PASSES_COMPARISON_H_
#define XLA_LIKE_TESTS_PASSES_COMPARISON_H_

#include <string>
#include <vector>

#include "xla_like/core/test_support.h"
#include "xla_like/executable.h"

namespace xla_like {

using RankResults = std::vector<std::vector<Literal>>;

// Inputs are small whole numbers that differ by rank and position, so that sums are exact in any
// order.
absl::StatusOr<RankResults> RunOnSampleInputs(absl::string_view text,
                                              const PipelineOptions& passes);

// Whether `a` and `b` give the same bits.
::testing::AssertionResult SameResults(absl::string_view text, const PipelineOptions& a,
                                       const PipelineOptions& b);

// The opcodes of a computation after the passes, in order, but for parameters and constants.
std::string OpcodesAfter(absl::string_view text, const PipelineOptions& passes,
                         absl::string_view computation = "main");

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_PASSES_COMPARISON_H_
