// A share starts just after its owner and gathers a contribution at each hop, so that it is whole
// when it reaches the owner. From there it goes round once more.

#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/schedules/chunking.h"

namespace xla_like::schedules {
namespace {

void WriteStage(const Problem& problem, int64_t chunk, int stage, StepList& steps) {
  const Shares shares(problem, problem.frame_elements);
  const int last = problem.num_ranks - 1;
  // How far this stage's share is past its owner; negative while it is being reduced.
  const int hop = shares.reduces() ? stage - last : stage;
  const Shares::Share share = shares.Of(chunk, problem.Neighbor(-hop));
  steps.Add(share.count);
  if (stage > 0) steps.From(Place::Peer(problem.Neighbor(-1), hop <= 0 && stage > 1));
  if (hop <= 0) steps.From(share.input);
  if (hop >= 0) steps.To(share.output);
  if (hop < (shares.spreads() ? last : 0)) {
    steps.To(Place::Peer(problem.Neighbor(1), hop < 0 && stage > 0));
  }
}

Algorithm::Extent ExtentOf(const Problem& problem) {
  const Shares shares(problem, problem.frame_elements);
  return {shares.num_chunks(), 1 + (shares.reduces() + shares.spreads()) * (problem.num_ranks - 1)};
}

}  // namespace

constinit const Algorithm kRing = {
    .name = "ring",
    .keeps_rank_order = false,
    .supports = Shares::Supports,
    .extent = ExtentOf,
    .write_stage = WriteStage,
};

}  // namespace xla_like::schedules
