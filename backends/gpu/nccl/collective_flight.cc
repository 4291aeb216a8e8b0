#include "xla_like/backends/gpu/nccl/flight.h"
#include "xla_like/backends/gpu/nccl/ragged.h"
#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

// The GPU does not wait for the signatures to be compared; only the future does.
class CollectiveFlight final : public Flight {
 public:
  CollectiveFlight(Connection& connection, const Operation& operation, const CallOptions& options,
                   Staging staging, Handle done)
      : host_(*connection.host), staging_(std::move(staging)), done_(std::move(done)) {
    const CallOptions check = StandingFor(operation, options);
    if (operation.kind == OperationKind::kRaggedAllToAll) {
      ragged_ = std::make_unique<RaggedCheck>(operation);
      agreement_ = ragged_->Exchange(host_, check);
    } else if (operation.kind == OperationKind::kPermute) {
      // An empty one also compares who sends to whom.
      agreement_ = host_.Issue(
          {.kind = operation.kind, .peer = operation.peer, .targets = operation.targets}, check);
    } else {
      agreement_ = host_.Barrier(check);
    }
  }

  absl::StatusOr<bool> Advance() override {
    XL_RETURN_UNLESS_TRUE(HasSucceeded(agreement_));
    if (ragged_ != nullptr) XL_RETURN_IF_ERROR(std::exchange(ragged_, nullptr)->Verdict(host_));
    XL_RETURN_UNLESS_TRUE(staging_.resources().HasHappened(done_));
    staging_.Deliver();
    return true;
  }

  bool OccupiesGpu() override { return !staging_.resources().HasHappened(done_).value_or(true); }

 private:
  Communicator& host_;
  const Staging staging_;
  const Handle done_;
  std::unique_ptr<RaggedCheck> ragged_;
};

}  // namespace

std::unique_ptr<Flight> WatchCollective(Connection& connection, const Operation& operation,
                                        const CallOptions& options, Staging staging, Handle done) {
  return std::make_unique<CollectiveFlight>(connection, operation, options, std::move(staging),
                                            std::move(done));
}

}  // namespace xla_like::gpu
