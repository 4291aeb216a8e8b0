#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/schedules/chunking.h"

namespace xla_like::schedules {
namespace {

void FromAllRanks(const Problem& problem, const Place& own, StepList& steps) {
  for (int rank = 0; rank < problem.num_ranks; ++rank) {
    steps.From(rank == problem.rank ? own : Place::Peer(rank));
  }
}

// Each rank starts with a different peer, so that no receiver is everyone's first.
void ToAllPeers(const Problem& problem, StepList& steps) {
  for (int distance = 1; distance < problem.num_ranks; ++distance) {
    steps.To(Place::Peer(problem.Neighbor(distance)));
  }
}

void WriteExchange(const Problem& problem, int64_t chunk, int stage, StepList& steps) {
  const auto [offset, count] = ChunkOf(problem.count, problem.frame_elements, chunk);
  if (stage == 0) return ToAllPeers(problem, steps.Add(count).From(Place::Input(0, offset)));
  FromAllRanks(problem, Place::Input(0, offset), steps.Add(count).To(Place::Output(0, offset)));
}

void WriteDirect(const Problem& problem, int64_t chunk, int stage, StepList& steps) {
  const Shares shares(problem, problem.frame_elements);
  if (stage == 1) {
    const Shares::Share own = shares.Of(chunk, problem.rank);
    steps.Add(own.count).To(own.output);
    if (shares.reduces()) {
      FromAllRanks(problem, own.input, steps);
    } else {
      steps.From(own.input);
    }
    if (shares.spreads()) ToAllPeers(problem, steps);
    return;
  }
  for (int distance = 1; distance < problem.num_ranks; ++distance) {
    const int peer = problem.Neighbor(stage == 0 ? distance : -distance);
    const Shares::Share share = shares.Of(chunk, peer);
    if (stage == 0 && shares.reduces()) {
      steps.Add(share.count).From(share.input).To(Place::Peer(peer));
    } else if (stage == 2 && shares.spreads()) {
      steps.Add(share.count).From(Place::Peer(peer)).To(share.output);
    }
  }
}

}  // namespace

constinit const Algorithm kExchange = {
    .name = "exchange",
    .keeps_rank_order = true,
    .supports =
        [](OperationKind kind) {
          return kind == OperationKind::kAllReduce || kind == OperationKind::kBarrier;
        },
    .extent =
        [](const Problem& problem) {
          return Algorithm::Extent{NumChunks(problem.count, problem.frame_elements), 2};
        },
    .write_stage = WriteExchange,
};

constinit const Algorithm kDirect = {
    .name = "direct",
    .keeps_rank_order = true,
    .supports = Shares::Supports,
    .extent =
        [](const Problem& problem) {
          return Algorithm::Extent{Shares(problem, problem.frame_elements).num_chunks(), 3};
        },
    .write_stage = WriteDirect,
};

}  // namespace xla_like::schedules
