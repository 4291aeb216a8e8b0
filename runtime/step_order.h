// Reorders a routine's steps to need less memory.

#ifndef XLA_LIKE_RUNTIME_STEP_ORDER_H_
#define XLA_LIKE_RUNTIME_STEP_ORDER_H_

#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

// Comes before AssignBuffers. Ordered steps keep their order, and nothing moves unless that lowers
// the most bytes that are live at once.
void OrderStepsForMemory(Routine& routine);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_STEP_ORDER_H_
