// Thunks that communicate.

#ifndef XLA_LIKE_RUNTIME_COLLECTIVE_THUNKS_H_
#define XLA_LIKE_RUNTIME_COLLECTIVE_THUNKS_H_

#include <memory>

#include "xla_like/runtime/thunk.h"

namespace xla_like::runtime {

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const CommunicateAction& action);
std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const BeginTransferAction& action);
std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const EndTransferAction& action);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_COLLECTIVE_THUNKS_H_
