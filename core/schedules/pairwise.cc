// A chunk is sent to everybody before any of it is received, which makes it safe in place.

#include <algorithm>

#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/schedules/chunking.h"

namespace xla_like::schedules {
namespace {

constexpr int kSendStage = 0;

void WriteAllToAll(const Problem& problem, int64_t chunk, int stage, StepList& steps) {
  const bool ragged = problem.kind == OperationKind::kRaggedAllToAll;
  const bool sending = stage == kSendStage;
  const std::span<const int64_t> counts = sending ? problem.send_counts : problem.recv_counts;
  // The copy to itself comes last among the sends, while the others travel.
  for (int distance = 1; distance < problem.num_ranks + sending; ++distance) {
    const int peer = problem.Neighbor(sending ? distance : -distance);
    const auto [offset, count] =
        ChunkOf(ragged ? counts[peer] : problem.count, problem.frame_elements, chunk);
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

void WriteStage(const Problem& problem, int64_t chunk, int stage, StepList& steps) {
  const Range range = ChunkOf(problem.count, problem.frame_elements, chunk);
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
      return WriteAllToAll(problem, chunk, stage, steps);
  }
}

Algorithm::Extent ExtentOf(const Problem& problem) {
  const int64_t count =
      problem.kind == OperationKind::kRaggedAllToAll
          ? std::max(std::ranges::max(problem.send_counts), std::ranges::max(problem.recv_counts))
          : problem.count;
  return {NumChunks(count, problem.frame_elements), IsPointToPoint(problem.kind) ? 1 : 2};
}

}  // namespace

constinit const Algorithm kPairwise = {
    .name = "pairwise",
    .keeps_rank_order = true,
    .supports =
        [](OperationKind kind) {
          return kind == OperationKind::kAllToAll || kind == OperationKind::kRaggedAllToAll ||
                 kind == OperationKind::kPermute || IsPointToPoint(kind);
        },
    .extent = ExtentOf,
    .write_stage = WriteStage,
};

}  // namespace xla_like::schedules
