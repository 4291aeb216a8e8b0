// Runs a routine's thunks on one thread: in order while nothing is pending, and otherwise whichever
// do not depend on what is.

#ifndef XLA_LIKE_RUNTIME_ROUTINE_EXECUTOR_H_
#define XLA_LIKE_RUNTIME_ROUTINE_EXECUTOR_H_

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/runtime/rank_context.h"
#include "xla_like/runtime/stream_routine.h"
#include "xla_like/runtime/thunk.h"

namespace xla_like::runtime {

class RoutineExecutor {
 public:
  using ThunkFactory = std::function<std::unique_ptr<Thunk>(const ThunkSite&)>;

  RoutineExecutor(RankContext& rank, const Routine& routine, const ThunkFactory& make_thunk);
  RoutineExecutor(const RoutineExecutor&) = delete;
  RoutineExecutor& operator=(const RoutineExecutor&) = delete;

  const Routine& routine() const { return routine_; }
  Frame& frame() { return frame_; }

  // Returns when every step has finished, or is on the stream. After an error steps may still be
  // pending, and the routine cannot be run again.
  absl::Status Run();

 private:
  // A step that the cursor has not reached counts as finished, so no run begins with a reset.
  enum class State : uint8_t { kFinished, kBlocked, kPending };

  struct Node {
    std::unique_ptr<Thunk> thunk;
    Pending* pending = nullptr;  // Of an asynchronous step.
    int32_t previous_ordered = kNone, next_ordered = kNone;
    int32_t work = 0;
    int32_t blockers = 0;
    State state = State::kFinished;
  };

  absl::Status RunSteps() { return pendings_.empty() ? RunInOrder() : RunByDependencies(); }
  absl::Status RunInOrder();
  absl::Status RunByDependencies();
  Future Execute(int32_t index);
  absl::Status Start(int32_t index);
  bool BlockIfNeeded(int32_t index);
  void Release(int32_t index);
  void Finish(int32_t index);

  RankContext& rank_;
  const Routine& routine_;
  Frame frame_;
  std::vector<Node> nodes_;
  std::unique_ptr<StreamRoutine> on_stream_;
  std::deque<Pending> pendings_;

  int32_t unfinished_ = 0;      // Steps that are blocked or pending.
  std::vector<int32_t> ready_;  // A heap of released steps, the earliest on top.
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_ROUTINE_EXECUTOR_H_
