// A share starts as far from its owner as it has to, and gathers a contribution at each hop, so
// that it is whole when it reaches the owner. From there it spreads, hop by hop. Where neighbours
// have links of their own, it comes from both sides and goes to both.

#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

int MostHops(const Group& group) {
  return group.wiring == Wiring::kRing ? group.size / 2 : group.size - 1;
}

// The flow of shares in one direction, +1 or -1.
class Flow {
 public:
  Flow(const Phase& phase, int direction) : phase_(phase), direction_(direction) {}

  // Passes on the share whose owner is `distance` hops ahead.
  void Reduce(int distance, StepList& steps) const {
    const int owner = phase_.self + direction_ * distance;
    const int reach = HopsInto(owner);
    if (distance > reach) return;
    const auto [offset, count] = phase_.Share(phase_.Neighbor(direction_ * distance));
    steps.Add(count);
    if (distance < reach) steps.From(phase_.Addend(Previous(), distance + 1 < reach));
    steps.From(phase_.Source(offset)).To(phase_.Addend(Next(), distance < reach));
  }

  // These two add to the owner's step.
  void Arrive(StepList& steps) const {
    const int reach = HopsInto(phase_.self);
    if (reach > 0) steps.From(phase_.Addend(Previous(), reach > 1));
  }
  void Depart(StepList& steps) const {
    if (HopsOutOf(phase_.self) > 0) steps.To(phase_.Peer(Next()));
  }

  // Takes the share whose owner is `distance` hops behind.
  void Spread(int distance, StepList& steps) const {
    const int reach = HopsOutOf(phase_.self - direction_ * distance);
    if (distance > reach) return;
    const auto [offset, count] = phase_.Share(phase_.Neighbor(-direction_ * distance));
    steps.Add(count).From(phase_.Peer(Previous())).To(phase_.Result(offset));
    if (distance < reach) steps.To(phase_.Peer(Next()));
  }

 private:
  int Previous() const { return phase_.Neighbor(-direction_); }
  int Next() const { return phase_.Neighbor(direction_); }

  // `owner` is not wrapped around, so that a line can tell that there is no such member.
  int Hops(int owner, bool from_below) const {
    const int others = phase_.size - 1;
    if (phase_.wiring == Wiring::kSwitch) return direction_ > 0 ? others : 0;
    if (phase_.wiring == Wiring::kRing) return (others + (phase_.mirrored == (direction_ < 0))) / 2;
    if (owner < 0 || owner > others) return 0;
    return from_below ? owner : others - owner;
  }
  int HopsInto(int owner) const { return Hops(owner, direction_ > 0); }
  int HopsOutOf(int owner) const { return Hops(owner, direction_ < 0); }

  const Phase& phase_;
  const int direction_;
};

void WriteOwnShare(const Phase& phase, const Flow& forward, const Flow& backward, StepList& steps) {
  const auto [offset, count] = phase.Share(phase.self);
  const bool reduces = Reduces(phase.pattern);
  steps.Add(count);
  if (reduces) forward.Arrive(steps);
  steps.From(phase.Source(offset));
  if (reduces) backward.Arrive(steps);
  if (reduces || !phase.in_place()) steps.To(phase.Result(offset));
  if (!Spreads(phase.pattern)) return;
  forward.Depart(steps);
  backward.Depart(steps);
}

void WriteStage(const Phase& phase, int stage, StepList& steps) {
  const Flow forward(phase, 1);
  const Flow backward(phase, -1);
  // How far this stage's shares are past their owners; negative while they are being reduced.
  const int hop = Reduces(phase.pattern) ? stage - MostHops(phase) : stage;
  if (hop == 0) return WriteOwnShare(phase, forward, backward, steps);
  for (const Flow* flow : {&forward, &backward}) {
    hop < 0 ? flow->Reduce(-hop, steps) : flow->Spread(hop, steps);
  }
}

int Rounds(const Group& group) {
  return (Reduces(group.pattern) + Spreads(group.pattern)) * MostHops(group);
}

Load LoadOf(const Group& group) {
  const double volume = static_cast<double>(MostHops(group)) / group.size;
  return {.hops = static_cast<double>(Rounds(group)),
          .frames = (group.wiring == Wiring::kRing ? 4.0 : 2.0) * Rounds(group),
          .reducing = Reduces(group.pattern) * volume,
          .spreading = Spreads(group.pattern) * volume,
          .forwards_sums = MostHops(group) > 1};
}

}  // namespace

constinit const Algorithm kRing = {
    .name = "ring",
    .frames = Algorithm::Frames::kOneShare,
    .supports = MovesShares,
    .stages = [](const Group& group) { return 1 + Rounds(group); },
    .write_stage = WriteStage,
    .load = LoadOf,
    .symmetry =
        [](const Group& group) {
          return group.wiring == Wiring::kLine ? Symmetry::kNone : Symmetry::kAll;
        },
};

}  // namespace xla_like::schedules
