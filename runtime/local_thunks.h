// Thunks that involve no other rank.

#ifndef XLA_LIKE_RUNTIME_LOCAL_THUNKS_H_
#define XLA_LIKE_RUNTIME_LOCAL_THUNKS_H_

#include <memory>

#include "xla_like/runtime/thunk.h"

namespace xla_like::runtime {

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const KernelAction& action);
std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const CopyAction& action);
std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const IdAction& action);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_LOCAL_THUNKS_H_
