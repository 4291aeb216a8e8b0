// Number the shares from the rank's own: share i belongs to the rank i places on. A rank begins
// with all N open. In each round it keeps the first half, rounded up, and hands the rest to the
// rank that many places on, for which they are the first shares. Doubling retraces those rounds.
//
// With 6 ranks, rank 0 hands shares 3, 4 and 5 to rank 3, then 2 to rank 2, then 1 to rank 1. So
// any rank count takes ceil(log2 N) frames and N - 1 shares each way, and no rank sits out.

#include <bit>

#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/schedules/chunking.h"

namespace xla_like::schedules {
namespace {

int NumRounds(const Problem& problem) { return std::bit_width<unsigned>(problem.num_ranks - 1); }

// The largest handover fills one frame.
int64_t ShareElements(const Problem& problem) {
  return problem.frame_elements / std::max(1, problem.num_ranks / 2);
}

class Round {
 public:
  Round(const Problem& problem, int64_t chunk, int round)
      : problem_(problem),
        shares_(problem, ShareElements(problem)),
        chunk_(chunk),
        first_(round == 0),
        open_(((problem.num_ranks - 1) >> round) + 1),
        kept_((open_ + 1) / 2) {}

  void SendHalf(StepList& steps) const {
    InFrame(Place::Peer(problem_.Neighbor(kept_), !first_), kept_, [&](int i, const Place& frame) {
      steps.Add(Share(i).count).From(SumSoFar(i)).To(frame);
    });
  }

  void AddHalf(StepList& steps) const {
    InFrame(Place::Peer(problem_.Neighbor(-kept_), !first_), 0, [&](int i, const Place& frame) {
      steps.Add(Share(i).count).From(SumSoFar(i)).From(frame);
      steps.To(kept_ == 1 ? Share(i).output : Scratch(i));
    });
  }

  void SendResults(StepList& steps) const {
    InFrame(Place::Peer(problem_.Neighbor(-kept_)), 0, [&](int i, const Place& frame) {
      steps.Add(Share(i).count).From(Share(i).output).To(frame);
    });
  }

  void ReceiveResults(StepList& steps) const {
    InFrame(Place::Peer(problem_.Neighbor(kept_)), kept_, [&](int i, const Place& frame) {
      steps.Add(Share(i).count).From(frame).To(Share(i).output);
    });
  }

 private:
  Shares::Share Share(int i) const { return shares_.Of(chunk_, problem_.Neighbor(i)); }
  Place Scratch(int i) const { return Place::Scratch(i * ShareElements(problem_)); }

  // With an odd rank count, the middle share gains nothing in the first round.
  Place SumSoFar(int i) const {
    return first_ || i >= problem_.num_ranks / 2 ? Share(i).input : Scratch(i);
  }

  // Lays the shares that change hands, from `first` on, one after another in a frame.
  template <typename Write>
  void InFrame(Place frame, int first, Write write) const {
    const int end = first + open_ - kept_;
    for (int i = first; i < end; ++i) {
      frame.continues = i + 1 < end;
      write(i, frame);
      frame.offset += Share(i).count;
    }
  }

  const Problem& problem_;
  Shares shares_;
  int64_t chunk_;
  bool first_;
  int open_;
  int kept_;
};

// Stage 0 copies what needs no reducing. After it, each round sends in one stage and receives in
// the next.
void WriteStage(const Problem& problem, int64_t chunk, int stage, StepList& steps) {
  const Shares shares(problem, ShareElements(problem));
  const int rounds = NumRounds(problem);
  if (stage == 0) {
    const Shares::Share own = shares.Of(chunk, problem.rank);
    if (!shares.reduces() || rounds == 0) steps.Add(own.count).From(own.input).To(own.output);
    return;
  }
  const bool sending = stage % 2 == 1;
  const int position = (stage - 1) / 2 + (shares.reduces() ? 0 : rounds);
  if (position < rounds) {
    const Round round(problem, chunk, position);
    return sending ? round.SendHalf(steps) : round.AddHalf(steps);
  }
  const Round round(problem, chunk, 2 * rounds - 1 - position);
  return sending ? round.SendResults(steps) : round.ReceiveResults(steps);
}

Algorithm::Extent ExtentOf(const Problem& problem) {
  const Shares shares(problem, ShareElements(problem));
  return {shares.num_chunks(), 1 + (shares.reduces() + shares.spreads()) * 2 * NumRounds(problem)};
}

}  // namespace

constinit const Algorithm kHalvingDoubling = {
    .name = "halving-doubling",
    .keeps_rank_order = false,
    .supports = Shares::Supports,
    .extent = ExtentOf,
    .write_stage = WriteStage,
};

}  // namespace xla_like::schedules
