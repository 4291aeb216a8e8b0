// On a device with streams: the events between a routine's steps, and the routine as a graph.

#ifndef XLA_LIKE_RUNTIME_STREAM_ROUTINE_H_
#define XLA_LIKE_RUNTIME_STREAM_ROUTINE_H_

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "xla_like/runtime/rank_context.h"
#include "xla_like/runtime/thunk.h"

namespace xla_like::runtime {

class StreamRoutine {
 public:
  StreamRoutine(RankContext& rank, const Routine& routine)
      : rank_(rank), routine_(routine), marks_(routine.steps.size()) {}

  // Makes the thunk of step `index` wait for the collectives that it needs. Call it in order.
  std::unique_ptr<Thunk> Order(int32_t index, std::unique_ptr<Thunk> thunk);

  // Calls `run_steps`, or launches what it enqueued before with the same `frame`. Afterwards the
  // compute queue comes after all of the routine.
  absl::Status Run(const Frame& frame, const std::function<absl::Status()>& run_steps);

 private:
  struct Binding {
    std::vector<std::byte*> addresses;
    std::optional<StreamOrder::Recording> recording;
  };

  RankContext& rank_;
  const Routine& routine_;
  std::vector<Stream::Event> marks_;  // By step: where a collective ends.
  Stream::Event last_mark_;
  std::vector<Binding> bindings_;  // The latest first.
  std::vector<std::byte*> addresses_;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_STREAM_ROUTINE_H_
