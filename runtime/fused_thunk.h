// The thunk that computes a stage of a fusion and exchanges its result, piece by piece.

#ifndef XLA_LIKE_RUNTIME_FUSED_THUNK_H_
#define XLA_LIKE_RUNTIME_FUSED_THUNK_H_

#include <memory>

#include "xla_like/runtime/thunk.h"

namespace xla_like::runtime {

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const FusedAction& action);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_FUSED_THUNK_H_
