// Why this cannot deadlock: ordered steps start in one order on all ranks, and a step waits only
// for earlier ones. So the earliest unfinished collective gets started by all its ranks. A wait
// ends when any pending operation finishes, and a loop or branch, which holds the thread, starts
// only after all earlier communication has.

#include "xla_like/runtime/routine_executor.h"

#include <algorithm>
#include <utility>

#include "xla_like/core/status.h"

namespace xla_like::runtime {
namespace {

// Keeps the cost of a wait from growing with the program. Sends and receives have no limit, since
// they may need a later operation to start.
constexpr int kMaxPendingCollectives = 128;

const void* QueueOf(const RankContext& rank, const Communication& communication) {
  const int32_t clique =
      rank.plan.groupings[communication.grouping].members[rank.device.value()].clique;
  return IsPointToPoint(communication.kind) || clique == kNone ? nullptr
                                                               : &rank.plan.cliques[clique];
}

int32_t WorkOf(const Routine& routine, const Step& step) {
  int64_t bytes = 1024;  // Stands for the call itself.
  for (const ValueIds* ids : {&step.reads, &step.writes}) {
    for (ValueId id : *ids) {
      bytes = std::min<int64_t>(bytes + routine.values[id].bytes, RankContext::kWorkBetweenPolls);
    }
  }
  return static_cast<int32_t>(bytes);
}

}  // namespace

RoutineExecutor::RoutineExecutor(RankContext& rank, const Routine& routine,
                                 const ThunkFactory& make_thunk)
    : rank_(rank), routine_(routine), nodes_(routine.steps.size()) {
  if (rank.stream) on_stream_ = std::make_unique<StreamRoutine>(rank, routine);
  frame_.constants = {rank.constants.data(), rank.constants.kind()};
  frame_.parameters.resize(routine.parameters.size());
  frame_.results.resize(routine.results.size());
  int32_t last_ordered = kNone;
  for (int32_t index = 0; index < nodes_.size(); ++index) {
    const Step& step = routine.steps[index];
    Node& node = nodes_[index];
    node.thunk = make_thunk({rank, routine, frame_, step});
    if (on_stream_) node.thunk = on_stream_->Order(index, std::move(node.thunk));
    node.work = WorkOf(routine, step);
    if (step.ordered) {
      if (last_ordered != kNone) nodes_[last_ordered].next_ordered = index;
      node.previous_ordered = std::exchange(last_ordered, index);
    }
    if (step.asynchronous()) {
      node.pending = &pendings_.emplace_back(&step, QueueOf(rank, *step.communication()),
                                             [this, index] { Finish(index); });
    }
  }
  if (!pendings_.empty()) ready_.reserve(nodes_.size());
}

absl::Status RoutineExecutor::Run() {
  return on_stream_ ? on_stream_->Run(frame_, [this] { return RunSteps(); }) : RunSteps();
}

inline Future RoutineExecutor::Execute(int32_t index) {
  if (!rank_.recorder) [[likely]] {
    return nodes_[index].thunk->Execute();
  }
  const Recorder::Span span = rank_.recorder->Begin();
  Future future = nodes_[index].thunk->Execute();
  rank_.recorder->End(span, Recorder::Activity::kStep, &routine_.steps[index]);
  return future;
}

absl::Status RoutineExecutor::RunInOrder() {
  for (int32_t index = 0; index < nodes_.size(); ++index) {
    if (absl::Status status = Execute(index).Await(); !status.ok()) [[unlikely]] {
      return rank_.Blame(routine_.steps[index], std::move(status));
    }
    XL_RETURN_IF_ERROR(rank_.PollAfter(nodes_[index].work));
  }
  return absl::OkStatus();
}

absl::Status RoutineExecutor::RunByDependencies() {
  const auto count = static_cast<int32_t>(nodes_.size());
  for (int32_t cursor = 0; cursor < count || unfinished_ > 0;) {
    if (!ready_.empty()) {
      std::pop_heap(ready_.begin(), ready_.end(), std::greater());
      const int32_t index = ready_.back();
      ready_.pop_back();
      XL_RETURN_IF_ERROR(Start(index));
    } else if (cursor == count) {
      XL_RETURN_IF_ERROR(rank_.WaitForOne());
    } else if (const int32_t index = cursor++; unfinished_ == 0 || !BlockIfNeeded(index)) {
      XL_RETURN_IF_ERROR(Start(index));
    }
  }
  return absl::OkStatus();
}

inline absl::Status RoutineExecutor::Start(int32_t index) {
  Node& node = nodes_[index];
  Future future = Execute(index);
  const bool was_blocked = node.state == State::kBlocked;
  if (was_blocked && node.next_ordered != kNone) Release(node.next_ordered);
  if (node.pending != nullptr && !future.resolved()) {
    unfinished_ += was_blocked ? 0 : 1;
    node.state = State::kPending;
    rank_.pending.Add(*node.pending, std::move(future));
    while (rank_.pending.num_collectives() > kMaxPendingCollectives) {
      XL_RETURN_IF_ERROR(rank_.WaitForOne());
    }
    return absl::OkStatus();
  }
  if (absl::Status status = future.Await(); !status.ok()) [[unlikely]] {
    return rank_.Blame(routine_.steps[index], std::move(status));
  }
  if (was_blocked) Finish(index);
  return rank_.PollAfter(node.work);
}

inline bool RoutineExecutor::BlockIfNeeded(int32_t index) {
  Node& node = nodes_[index];
  node.blockers =
      node.previous_ordered != kNone && nodes_[node.previous_ordered].state == State::kBlocked;
  for (int32_t other : routine_.predecessors[index]) {
    node.blockers += nodes_[other].state != State::kFinished;
  }
  if (node.blockers == 0) return false;
  node.state = State::kBlocked;
  ++unfinished_;
  return true;
}

inline void RoutineExecutor::Release(int32_t index) {
  Node& node = nodes_[index];
  if (node.state != State::kBlocked || --node.blockers > 0) return;
  ready_.push_back(index);
  std::push_heap(ready_.begin(), ready_.end(), std::greater());
}

void RoutineExecutor::Finish(int32_t index) {
  nodes_[index].state = State::kFinished;
  --unfinished_;
  for (int32_t other : routine_.successors[index]) Release(other);
}

}  // namespace xla_like::runtime
