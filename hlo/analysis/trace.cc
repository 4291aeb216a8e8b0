#include "xla_like/hlo/analysis/trace.h"

namespace xla_like::analysis {

int Trace::Add(TraceStep::Kind kind, const Event& event) {
  const int number = static_cast<int>(events_.size());
  events_.push_back(event);
  Add(kind, number, event.devices);
  return number;
}

void Trace::Add(TraceStep::Kind kind, int event, DeviceSet devices) {
  if (!cut_short_) steps_.push_back({kind, event, devices});
}

void Trace::Finish() {
  for (int event = 0; event < std::ssize(events_); ++event) {
    if (IsPointToPoint(events_[event].instruction->opcode())) {
      Add(TraceStep::kSettle, event, events_[event].devices);
    }
  }
}

Pending Trace::ResultOf(int event) {
  nodes_.push_back({.event = event});
  return static_cast<Pending>(nodes_.size() - 1);
}

Pending Trace::Union(Pending a, Pending b) {
  if (a == b || IsOver(b)) return a;
  if (IsOver(a)) return b;
  nodes_.push_back({.left = a, .right = b});
  return static_cast<Pending>(nodes_.size() - 1);
}

int64_t Trace::Await(Pending pending, DeviceSet devices) {
  if (IsOver(pending)) return 0;
  int64_t work = 0;
  for (std::vector<Pending> stack = {pending}; !stack.empty(); ++work) {
    pending = stack.back();
    stack.pop_back();
    if (IsOver(pending) || nodes_[pending].awaited_by == devices) continue;
    Node& node = nodes_[pending];
    node.awaited_by = devices;
    if (node.event != kNone) Add(TraceStep::kWait, node.event, devices);
    stack.insert(stack.end(), {node.right, node.left});
  }
  return work;
}

}  // namespace xla_like::analysis
