// An operation between its issue and its future.

#ifndef XLA_LIKE_BACKENDS_GPU_NCCL_FLIGHT_H_
#define XLA_LIKE_BACKENDS_GPU_NCCL_FLIGHT_H_

#include <memory>

#include "xla_like/backends/gpu/nccl/connection.h"

namespace xla_like::gpu {

// Calls need a Gpu::Scope.
class Flight {
 public:
  virtual ~Flight() = default;

  // Never waits. True once the operation has finished.
  virtual absl::StatusOr<bool> Advance() = 0;
  // Whether the GPU may still use the operation's buffers.
  virtual bool OccupiesGpu() = 0;

  // Ready once the peers have issued the same operation.
  const Future& agreement() const { return agreement_; }

 protected:
  Future agreement_;
};

// For a send or receive. It starts once the stream has done its earlier work, and later work on the
// stream does not wait for it.
absl::StatusOr<std::unique_ptr<Flight>> StartTransfer(Connection& connection,
                                                      const Operation& operation,
                                                      const CallOptions& options);

// For a collective that is on the stream before `done`, with what `staging` holds.
std::unique_ptr<Flight> WatchCollective(Connection& connection, const Operation& operation,
                                        const CallOptions& options, Staging staging, Handle done);

// The options of the operation on the host that compares the signature of `operation`.
inline CallOptions StandingFor(const Operation& operation, const CallOptions& options) {
  return {.timeout = options.timeout,
          .label = options.label,
          .stands_for = options.stands_for != nullptr ? options.stands_for : &operation};
}

// False until `future` is ready.
inline absl::StatusOr<bool> HasSucceeded(const Future& future) {
  if (!future.IsReady()) return false;
  if (absl::Status status = future.Await(); !status.ok()) return status;
  return true;
}

}  // namespace xla_like::gpu

// In Advance: returns unless the StatusOr<bool> is true.
#define XL_RETURN_UNLESS_TRUE(expression)                                                \
  do {                                                                                   \
    if (absl::StatusOr<bool> holds = (expression); !holds.value_or(false)) return holds; \
  } while (false)

#endif  // XLA_LIKE_BACKENDS_GPU_NCCL_FLIGHT_H_
