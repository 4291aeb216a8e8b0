// Number the shares from the rank's own: share i belongs to the rank i places on. A rank begins
// with all N open. In each round it keeps the first half, rounded up, and hands the rest to the
// rank that many places on, for which they are the first shares. Doubling retraces those rounds.
//
// With 6 ranks, rank 0 hands shares 3, 4 and 5 to rank 3, then 2 to rank 2, then 1 to rank 1. So
// any rank count takes ceil(log2 N) frames and N - 1 shares each way, and no rank sits out.

#include <bit>

#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

int NumRounds(const Group& group) { return std::bit_width<unsigned>(group.size - 1); }

class Round {
 public:
  Round(const Phase& phase, int round)
      : phase_(phase),
        first_(round == 0),
        open_(((phase.size - 1) >> round) + 1),
        kept_((open_ + 1) / 2) {}

  void SendHalf(StepList& steps) const {
    InFrame(phase_.Addend(phase_.Neighbor(kept_), !first_), kept_,
            [&](int i, Range run, const Place& frame) {
              steps.Add(run.count).From(SumSoFar(i, run.offset)).To(frame);
            });
  }

  void AddHalf(StepList& steps) const {
    InFrame(phase_.Addend(phase_.Neighbor(-kept_), !first_), 0,
            [&](int i, Range run, const Place& frame) {
              steps.Add(run.count).From(SumSoFar(i, run.offset)).From(frame);
              steps.To(kept_ == 1 ? phase_.Result(run.offset) : Place::Scratch(run.offset));
            });
  }

  void SendResults(StepList& steps) const {
    InFrame(phase_.Peer(phase_.Neighbor(-kept_)), 0, [&](int, Range run, const Place& frame) {
      steps.Add(run.count).From(phase_.Result(run.offset)).To(frame);
    });
  }

  void ReceiveResults(StepList& steps) const {
    InFrame(phase_.Peer(phase_.Neighbor(kept_)), kept_, [&](int, Range run, const Place& frame) {
      steps.Add(run.count).From(frame).To(phase_.Result(run.offset));
    });
  }

 private:
  // With an odd member count, the middle share gains nothing in the first round.
  Place SumSoFar(int i, int64_t offset) const {
    return first_ || i >= phase_.size / 2 ? phase_.Source(offset) : Place::Scratch(offset);
  }

  // Lays the shares that change hands, from `first` on, one after another in a frame. They make one
  // run, but for a break where the range wraps around, and one before the middle share.
  template <typename Write>
  void InFrame(Place frame, int first, Write write) const {
    const int end = first + open_ - kept_;
    for (int i = first, next = 0; i < end; i = next) {
      const int owner = phase_.Neighbor(i);
      next = std::min(end, i + phase_.size - owner);
      if (i < phase_.size / 2) next = std::min(next, phase_.size / 2);
      const Range run = {phase_.Cut(owner), phase_.Cut(owner + next - i) - phase_.Cut(owner)};
      frame.continues = next < end;
      write(i, run, frame);
      frame.offset += run.count;
    }
  }

  const Phase& phase_;
  bool first_;
  int open_;
  int kept_;
};

// Stage 0 copies what needs no reducing. After it, each round sends in one stage and receives in
// the next.
void WriteStage(const Phase& phase, int stage, StepList& steps) {
  const int rounds = NumRounds(phase);
  const bool reduces = Reduces(phase.pattern);
  if (stage == 0) {
    if ((reduces && rounds > 0) || phase.in_place()) return;
    const auto [offset, count] = phase.Share(phase.self);
    steps.Add(count).From(phase.Source(offset)).To(phase.Result(offset));
    return;
  }
  const bool sending = stage % 2 == 1;
  const int position = (stage - 1) / 2 + (reduces ? 0 : rounds);
  if (position < rounds) {
    const Round round(phase, position);
    return sending ? round.SendHalf(steps) : round.AddHalf(steps);
  }
  const Round round(phase, 2 * rounds - 1 - position);
  return sending ? round.SendResults(steps) : round.ReceiveResults(steps);
}

int AllRounds(const Group& group) {
  return (Reduces(group.pattern) + Spreads(group.pattern)) * NumRounds(group);
}

Load LoadOf(const Group& group) {
  Load load = kDirect.load(group);
  load.hops = AllRounds(group);
  load.frames = 2 * load.hops;
  load.forwards_sums = group.size > 2;
  return load;
}

}  // namespace

constinit const Algorithm kHalvingDoubling = {
    .name = "halving-doubling",
    .frames = Algorithm::Frames::kHalfTheShares,
    .supports = MovesShares,
    .stages = [](const Group& group) { return 1 + 2 * AllRounds(group); },
    .write_stage = WriteStage,
    .load = LoadOf,
};

}  // namespace xla_like::schedules
