// A backend of your own, for the threads of one process. Each rank leaves its operation in a room,
// and the last to come does the work for all. It is meant to be read, and is not fast.

#ifndef XLA_LIKE_EXAMPLES_BACKEND_MEETING_BACKEND_H_
#define XLA_LIKE_EXAMPLES_BACKEND_MEETING_BACKEND_H_

#include <memory>

#include "xla_like/communicator.h"

namespace meeting {

// A CollectivesFactory, for RegisterCollectives, ClientOptions::make_backend or a test's Job.
absl::StatusOr<std::unique_ptr<xla_like::Collectives>> MakeBackend(
    xla_like::CollectivesOptions options);

}  // namespace meeting

#endif  // XLA_LIKE_EXAMPLES_BACKEND_MEETING_BACKEND_H_
