// Reducers, comparators and the like, as nodes of a Graph.

#ifndef XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_SCALAR_COMPUTATION_H_
#define XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_SCALAR_COMPUTATION_H_

#include <optional>
#include <vector>

#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

// The leaves of each instruction of a computation, by id.
using ScalarValues = std::vector<absl::InlinedVector<Element, 1>>;

// Nothing unless the computation is straight-line arithmetic on scalars. There is an argument for
// each parameter.
std::optional<ScalarValues> EmitScalars(const HloComputation& computation, Graph& graph,
                                        absl::Span<const Element> arguments);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_SCALAR_COMPUTATION_H_
