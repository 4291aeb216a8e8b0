// Thunks that run other routines.

#ifndef XLA_LIKE_RUNTIME_CONTROL_THUNKS_H_
#define XLA_LIKE_RUNTIME_CONTROL_THUNKS_H_

#include <memory>
#include <vector>

#include "xla_like/runtime/routine_executor.h"

namespace xla_like::runtime {

// By Plan::routines.
using RoutineExecutors = std::vector<std::unique_ptr<RoutineExecutor>>;

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const WhileAction& action,
                                 const RoutineExecutors& routines);
std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const ConditionalAction& action,
                                 const RoutineExecutors& routines);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_CONTROL_THUNKS_H_
