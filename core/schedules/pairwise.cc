// A chunk is sent to everybody before any of it is received, which makes it safe in place.

#include <algorithm>

#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

constexpr int kSendStage = 0;

void WriteAllToAll(const Problem& problem, Range range, int stage, StepList& steps) {
  const bool ragged = problem.kind == OperationKind::kRaggedAllToAll;
  const bool sending = stage == kSendStage;
  const std::span<const int64_t> counts = sending ? problem.send_counts : problem.recv_counts;
  // The copy to itself comes last among the sends, while the others travel.
  for (int distance = 1; distance < problem.num_ranks + sending; ++distance) {
    const int peer = problem.Neighbor(sending ? distance : -distance);
    const int64_t offset = range.offset;
    const int64_t count = ragged ? std::min(range.count, counts[peer] - offset) : range.count;
    if (ragged && count <= 0) continue;
    steps.Add(count)
        .From(sending ? Place::Input(peer, offset) : Place::Peer(peer))
        .To(sending && peer != problem.rank ? Place::Peer(peer) : Place::Output(peer, offset));
  }
}

// No signature covers who sends to whom, so every pair of ranks without data says so.
Place Declining(int peer) {
  Place place = Place::Peer(peer);
  place.declines = true;
  return place;
}

void WritePermuteSends(const Problem& problem, Range range, StepList& steps) {
  steps.Add(range.count).From(Place::Input(0, range.offset));
  for (RankId target : problem.targets) {
    if (target.value() != problem.rank) steps.To(Place::Peer(target.value()));
  }
  if (range.offset > 0) return;
  steps.Add(0);
  for (int distance = 1; distance < problem.num_ranks; ++distance) {
    const int peer = problem.Neighbor(distance);
    if (std::ranges::count(problem.targets, RankId(peer)) == 0) steps.To(Declining(peer));
  }
}

void WritePermuteReceives(const Problem& problem, Range range, StepList& steps) {
  if (range.offset == 0) {
    steps.Add(0);
    for (int peer = 0; peer < problem.num_ranks; ++peer) {
      if (peer != problem.rank && peer != problem.peer) steps.From(Declining(peer));
    }
  }
  steps.Add(range.count).To(Place::Output(0, range.offset));
  if (problem.peer < 0) return;
  steps.From(problem.peer == problem.rank ? Place::Input(0, range.offset)
                                          : Place::Peer(problem.peer));
}

void WriteStage(const Phase& phase, int stage, StepList& steps) {
  const Problem& problem = *phase.problem;
  const Range range = phase.range;
  if (IsPointToPoint(problem.kind) && stage != kSendStage) return;
  switch (problem.kind) {
    case OperationKind::kSend:
      steps.Add(range.count).From(Place::Input(0, range.offset)).To(Place::Peer(problem.peer));
      return;
    case OperationKind::kRecv:
      steps.Add(range.count).From(Place::Peer(problem.peer)).To(Place::Output(0, range.offset));
      return;
    case OperationKind::kPermute:
      return (stage == kSendStage ? WritePermuteSends : WritePermuteReceives)(problem, range,
                                                                              steps);
    default:
      return WriteAllToAll(problem, range, stage, steps);
  }
}

}  // namespace

constinit const Algorithm kPairwise = {
    .name = "pairwise",
    .keeps_order = true,
    .supports = [](Pattern pattern) { return pattern >= Pattern::kAllToAll; },
    .stages = [](const Group&) { return 2; },
    .write_stage = WriteStage,
    .load =
        [](const Group& group) {
          return Load{.hops = 1, .frames = 2.0 * (group.size - 1), .spreading = group.size - 1.0};
        },
    .symmetry =
        [](const Group& group) {
          return group.pattern == Pattern::kAllToAll ? Symmetry::kAll : Symmetry::kNone;
        },
};

}  // namespace xla_like::schedules
