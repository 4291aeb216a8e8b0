// Calls an embedder's function on the rank's own thread. A device with streams first waits for the
// operands and copies them to the host, so that nothing later is started if the call fails.

#ifndef XLA_LIKE_RUNTIME_CUSTOM_CALL_THUNK_H_
#define XLA_LIKE_RUNTIME_CUSTOM_CALL_THUNK_H_

#include <memory>

#include "xla_like/runtime/thunk.h"

namespace xla_like::runtime {

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const CustomCallAction& action);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_CUSTOM_CALL_THUNK_H_
