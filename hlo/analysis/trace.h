// The order in which the devices start their communication, and wait for it.

#ifndef XLA_LIKE_HLO_ANALYSIS_TRACE_H_
#define XLA_LIKE_HLO_ANALYSIS_TRACE_H_

#include <cstdint>
#include <vector>

#include "xla_like/hlo/analysis/facts.h"

namespace xla_like::analysis {

// One execution of a collective, send or recv.
struct Event {
  const HloInstruction* instruction;
  const Seating* seating;
  DeviceSet devices;
  // The innermost conditional or while that only some devices have followed here.
  const HloInstruction* fork;
};

struct TraceStep {
  enum Kind : uint8_t {
    kStart,
    // From here on, what the devices start in the event's lanes is not known.
    kLoseTrack,
    // The runtime is sure to wait here for the peers whose data it needs.
    kWait,
    // It may wait here for all the peers.
    kMayWait,
    // At the end, each send and recv needs its partner.
    kSettle,
  };

  Kind kind;
  int event;
  DeviceSet devices;
};

// A result that may be outstanding, or the union of two. kNone is the empty one.
using Pending = int;

class Trace {
 public:
  explicit Trace(DeviceSet everyone) : everyone_(everyone) {}

  DeviceSet everyone() const { return everyone_; }
  const std::vector<Event>& events() const { return events_; }
  const std::vector<TraceStep>& steps() const { return steps_; }
  // Whether the program goes on after the last step.
  bool cut_short() const { return cut_short_; }

  // Returns the event's number.
  int Add(TraceStep::Kind kind, const Event& event);
  void Add(TraceStep::Kind kind, int event, DeviceSet devices);
  // No later step is recorded.
  void CutShort() { cut_short_ = true; }
  void Finish();

  Pending ResultOf(int event);
  Pending Union(Pending a, Pending b);
  // Adds a kWait for each event in `pending` that `devices` have not waited for. Returns the work
  // done.
  int64_t Await(Pending pending, DeviceSet devices);

 private:
  struct Node {
    int event = kNone;
    Pending left = kNone;
    Pending right = kNone;
    DeviceSet awaited_by = nullptr;
  };

  bool IsOver(Pending pending) const {
    return pending == kNone || nodes_[pending].awaited_by == everyone_;
  }

  DeviceSet everyone_;
  std::vector<Event> events_;
  std::vector<TraceStep> steps_;
  std::vector<Node> nodes_;
  bool cut_short_ = false;
};

}  // namespace xla_like::analysis

#endif  // XLA_LIKE_HLO_ANALYSIS_TRACE_H_
