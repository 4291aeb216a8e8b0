#include "xla_like/hlo/analysis/replay.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <span>

namespace xla_like::analysis {
namespace {

// Of steps times devices.
constexpr int64_t kMaxWork = 8'000'000;

// Whether the runtime's signatures may match. A collective's includes its instruction's name.
bool Fit(const HloInstruction& a, const HloInstruction& b) {
  if (&a == &b) return true;
  if (!IsPointToPoint(a.opcode())) {
    return a.opcode() == b.opcode() && a.name() == b.name() &&
           a.shape().byte_size() == b.shape().byte_size();
  }
  const Shape &sent = a.shape().element(0), &received = b.shape().element(0);
  return sent.byte_size() == received.byte_size() &&
         (!sent.is_array() || !received.is_array() || sent.type() == received.type());
}

class Player {
 public:
  // `steps` begin while all lanes are in step.
  Player(const Trace& trace, std::span<const TraceStep> steps, bool cut_short, const Lanes& lanes,
         Waits waits)
      : events_(trace.events()),
        steps_(steps),
        cut_short_(cut_short),
        lanes_(lanes),
        waits_(waits),
        first_event_(steps.front().event),
        queues_(lanes.count()),
        devices_(lanes.grid().size()),
        ready_(devices_.size()) {
    std::iota(ready_.begin(), ready_.end(), 0);
  }

  Ending Play() && {
    for (; !ready_.empty() && !mismatch_; ready_.pop_front()) Advance(ready_.front());
    if (mismatch_) return *std::move(mismatch_);
    for (const Device& device : devices_) {
      if (device.wait) return Explain(*device.wait);
    }
    return {cut_short_ ? Ending::kUnknown : Ending::kFinishes};
  }

 private:
  struct Member {
    std::vector<int> started;  // Events.
    bool lost_track = false;
  };
  struct Queue {
    std::vector<Member> members;
    // For each position: how many members are known to have come, and one of those.
    std::vector<std::pair<int, int>> checked;
  };
  struct Device {
    size_t next_step = 0;
    std::vector<int> positions;  // In its lane, of each event from the first.
    std::optional<Wait> wait;
    std::vector<int> waiters;
  };

  Queue& QueueOf(int lane) {
    queues_[lane].members.resize(lanes_.DevicesOf(lane).size());
    return queues_[lane];
  }

  void Advance(int number) {
    Device& device = devices_[number];
    device.wait.reset();
    const size_t first = device.next_step;
    while (device.next_step < steps_.size() && Take(steps_[device.next_step], number)) {
      ++device.next_step;
    }
    if (device.next_step > first) {
      ready_.insert(ready_.end(), device.waiters.begin(), device.waiters.end());
      device.waiters.clear();
    }
    if (device.wait) devices_[device.wait->peer].waiters.push_back(number);
  }

  // False if the device must wait.
  bool Take(const TraceStep& step, int device) {
    if ((*step.devices)[device] == 0 || step.event < first_event_) return true;
    const Seat seat = events_[step.event].seating->seats[device];
    if (seat.lane == kNone) return true;
    std::vector<int>& positions = devices_[device].positions;
    const size_t slot = step.event - first_event_;
    if (step.kind == TraceStep::kStart || step.kind == TraceStep::kLoseTrack) {
      Member& own = QueueOf(seat.lane).members[seat.index];
      own.lost_track |= step.kind == TraceStep::kLoseTrack;
      if (own.lost_track) return true;
      positions.resize(slot, kNone);
      positions.push_back(static_cast<int>(own.started.size()));
      own.started.push_back(step.event);
      return true;
    }
    if (slot >= positions.size() || positions[slot] == kNone) return true;
    if (step.kind == TraceStep::kMayWait && waits_ == Waits::kCertain) return true;
    if (step.kind != TraceStep::kWait || seat.needs == Seat::kEverybody) {
      return MeetAll(seat, positions[slot]);
    }
    return seat.needs == kNone || Meet(seat, positions[slot], seat.needs, seat.index);
  }

  // The waiters share their progress through the members, which keeps the cost linear.
  bool MeetAll(const Seat& seat, int position) {
    Queue& queue = queues_[seat.lane];
    if (position >= std::ssize(queue.checked)) queue.checked.resize(position + 1, {0, kNone});
    auto& [count, witness] = queue.checked[position];
    if (witness == kNone) witness = seat.index;
    for (; count < std::ssize(queue.members); ++count) {
      if (!Meet(seat, position, count, witness)) return false;
    }
    return true;
  }

  // Whether the member `other` has come. What it started must fit what `witness` did.
  bool Meet(const Seat& seat, int position, int other, int witness) {
    const std::vector<Member>& members = queues_[seat.lane].members;
    const std::vector<int>& devices = lanes_.DevicesOf(seat.lane);
    const auto wait_of = [&](int index, int peer) {
      return Wait{devices[index], &events_[members[index].started[position]], devices[peer]};
    };
    if (position >= std::ssize(members[other].started)) {
      const bool past_the_end = cut_short_ && devices_[devices[other]].next_step == steps_.size();
      if (members[other].lost_track || past_the_end) return true;
      devices_[devices[seat.index]].wait = wait_of(seat.index, other);
      return false;
    }
    const Wait ours = wait_of(witness, other), theirs = wait_of(other, witness);
    if (Fit(*ours.event->instruction, *theirs.event->instruction)) return true;
    mismatch_ = {Ending::kMismatch, {ours, theirs}};
    return false;
  }

  Ending Explain(Wait wait) const {
    std::vector<Wait> chain;
    for (std::vector<bool> seen(devices_.size()); !seen[wait.device];) {
      seen[wait.device] = true;
      chain.push_back(wait);
      const Device& peer = devices_[wait.peer];
      if (!peer.wait || steps_[peer.next_step].kind == TraceStep::kSettle) {
        return {Ending::kUnmatched, {wait}};
      }
      wait = *peer.wait;
    }
    chain.erase(chain.begin(), std::ranges::find(chain, wait.device, &Wait::device));
    return {Ending::kCycle, std::move(chain)};
  }

  const std::vector<Event>& events_;
  const std::span<const TraceStep> steps_;
  const bool cut_short_;
  const Lanes& lanes_;
  const Waits waits_;
  const int first_event_;
  std::vector<Queue> queues_;
  std::vector<Device> devices_;
  std::deque<int> ready_;
  std::optional<Ending> mismatch_;
};

}  // namespace

Ending Replay(const Trace& trace, const Lanes& lanes, Waits waits) {
  std::span<const TraceStep> steps = trace.steps();
  // Nothing goes wrong while all devices start the same collectives.
  const auto first = std::ranges::find_if(steps, [&](const TraceStep& step) {
    const Event& event = trace.events()[step.event];
    return step.kind == TraceStep::kLoseTrack || event.devices != trace.everyone() ||
           IsPointToPoint(event.instruction->opcode());
  });
  steps = steps.subspan(first - steps.begin());
  if (steps.empty()) return {};
  const size_t limit = std::max<size_t>(kMaxWork / lanes.grid().size(), 1);
  return Player(trace, steps.first(std::min(steps.size(), limit)),
                trace.cut_short() || steps.size() > limit, lanes, waits)
      .Play();
}

}  // namespace xla_like::analysis
