// Which steps of a routine must wait for which.

#ifndef XLA_LIKE_RUNTIME_DEPENDENCIES_H_
#define XLA_LIKE_RUNTIME_DEPENDENCIES_H_

#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

// Sets `predecessors` and `successors`, once values have their locations. Two steps are ordered,
// directly or through others, if they touch the same bytes and one of them writes. An edge is left
// out if its first step can never be held up.
void FindDependencies(Routine& routine);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_DEPENDENCIES_H_
