#include "xla_like/core/schedules/chunk.h"

#include <algorithm>

namespace xla_like::schedules {
namespace {

using Space = Place::Space;

// Chooses the rank that stands for each member. In a regular topology they are at one place in
// their members, so that they are neighbours along the axis; otherwise they are first in theirs.
void ChooseRanks(Phase& phase, Nesting nesting, int axis, int position, int leader) {
  const Siblings& siblings = phase.siblings;
  const Siblings leaders = phase.topology->SiblingsOf(leader, axis);
  if (phase.topology->regular()) {
    phase.root = leaders.self;
    phase.member_offset = (nesting == Nesting::kShards ? position : leader) % siblings.width;
    phase.root_position = siblings.Start(phase.root) + phase.member_offset;
  } else {
    const bool has_leader = leaders.starts == siblings.starts;
    phase.root = has_leader ? leaders.self : 0;
    phase.root_position = has_leader ? leader : siblings.Start(0);
  }
}

int64_t NumPasses(const Phase& phase) {
  const Algorithm::Frames frames = phase.algorithm->frames;
  if (phase.pattern >= Pattern::kAllToAll || frames == Algorithm::Frames::kHalfTheShares) return 1;
  int64_t widest = phase.range.count;
  if (phase.block_elements > 0) {
    widest = 0;
    for (int i = 0; i < phase.size; ++i) widest = std::max(widest, phase.Cut(i + 1) - phase.Cut(i));
  } else if (frames == Algorithm::Frames::kOneShare) {
    widest = NumPieces(widest, phase.size);
  }
  return NumPieces(widest, phase.problem->frame_elements);
}

}  // namespace

void Chunk::Start(const Plan& plan, const Strand& strand, const Problem& problem, Range range) {
  plan_ = &plan;
  topology_ = &strand.topology;
  problem_ = &problem;
  range_ = range;
  Phase phase;
  phase.problem = &problem;
  phase.topology = topology_;
  phase.mirrored = strand.mirrored;
  if (problem.has_shares()) {
    phase.range = {0, range.count * problem.num_ranks};
  } else if (plan.algorithms.front()->supports(Pattern::kAllToAll)) {
    phase.range = range;
  } else {
    phase.range = {0, range.count};
    phase.buffer_offset = range.offset;
  }
  phases_.clear();
  AddPhases(phase, topology_->depth() - 1, topology_->PositionOf(problem.rank),
            Plan::LeaderPosition(problem, *topology_));
  AssignLayers();
}

// Adds the way out along `axis`, all that happens further out, and the way back.
void Chunk::AddPhases(Phase phase, int axis, int position, int leader) {
  Phase further_out = phase;
  phase.siblings = topology_->SiblingsOf(position, axis);
  phase.size = phase.siblings.size;
  phase.self = phase.siblings.self;
  phase.wiring = topology_->axes()[axis].wiring;
  phase.partial_sources = axis + 1 < topology_->depth();
  ChooseRanks(phase, plan_->nesting, axis, position, leader);
  const Patterns patterns = PatternsOf(problem_->kind, plan_->nesting, axis == 0);
  if (patterns.out.has_value() && (phase.size > 1 || axis == 0)) {
    AddPhase(phase, axis, *patterns.out);
  }
  if (axis == 0) return;

  if (plan_->nesting == Nesting::kShards) {
    further_out.range = {phase.Cut(phase.self), phase.Cut(phase.self + 1) - phase.Cut(phase.self)};
  }
  if (plan_->nesting == Nesting::kShards || phase.self == phase.root) {
    AddPhases(further_out, axis - 1, position, leader);
  }
  if (patterns.back.has_value() && phase.size > 1) AddPhase(phase, axis, *patterns.back);
}

void Chunk::AddPhase(Phase phase, int axis, Pattern pattern) {
  phase.pattern = pattern;
  phase.algorithm = &plan_->AlgorithmFor(axis, pattern);
  const bool whole = pattern == Pattern::kReduce || pattern == Pattern::kBroadcast;
  if (problem_->has_shares() && plan_->nesting == Nesting::kLeaders && !whole) {
    phase.block_elements = range_.count;
  }
  phase.passes = NumPasses(phase);
  phases_.push_back(phase);
}

// Each phase starts from the last one's result. Sums stay in scratch until they are whole and in
// the hands of a rank whose output has room for them.
void Chunk::AssignLayers() {
  Space layer = Space::kInput;
  for (Phase& phase : phases_) {
    const bool unfinished = (Reduces(phase.pattern) && phase.pattern != Pattern::kAllReduce) ||
                            phase.pattern == Pattern::kScatter;
    phase.source = layer;
    phase.result = layer =
        unfinished && &phase != &phases_.back() ? Space::kScratch : Space::kOutput;
  }
}

void Chunk::WriteStage(size_t phase, int64_t pass, int stage, StepList& steps) {
  Phase& current = phases_[phase];
  if (pass >= current.passes) return;
  current.pass = pass;
  if (!problem_->has_shares()) return current.algorithm->write_stage(current, stage, steps);
  on_vector_.Clear();
  current.algorithm->write_stage(current, stage, on_vector_);
  for (size_t i = 0; i < on_vector_.size(); ++i) WriteByBlock(on_vector_[i], steps);
}

void Chunk::WriteByBlock(const Step& step, StepList& steps) const {
  const Space blocked =
      problem_->kind == OperationKind::kAllGather ? Space::kOutput : Space::kInput;
  const Place* in_buffer = nullptr;
  for (const std::span<const Place> places : {step.sources, step.destinations}) {
    for (const Place& place : places) {
      if (place.space == Space::kInput || place.space == Space::kOutput) in_buffer = &place;
    }
  }
  int64_t done = 0;
  do {
    int64_t count = step.count - done;
    int64_t offset = 0;
    int rank = 0;
    if (in_buffer != nullptr && count > 0) {
      offset = (in_buffer->offset + done) % range_.count;
      rank = RankOfBlock((in_buffer->offset + done) / range_.count);
      count = std::min(count, range_.count - offset);
    }
    const auto moved = [&](Place place) {
      if (place.space == Space::kInput || place.space == Space::kOutput) {
        return Place{place.space, place.space == blocked ? rank : 0, range_.offset + offset};
      }
      place.offset += done;
      place.continues |= place.space == Space::kPeer && done + count < step.count;
      return place;
    };
    steps.Add(count);
    for (const Place& place : step.sources) steps.From(moved(place));
    for (const Place& place : step.destinations) steps.To(moved(place));
    done += count;
  } while (done < step.count);
}

// Leaders need each group's blocks side by side. Shards need those of each share, and the innermost
// axis makes the first cut, so there the coordinates count in reverse.
int Chunk::RankOfBlock(int64_t block) const {
  if (plan_->nesting == Nesting::kLeaders) return topology_->RankAt(static_cast<int>(block));
  int position = 0;
  for (const Axis& axis : topology_->axes()) {
    position = position * axis.size + static_cast<int>(block % axis.size);
    block /= axis.size;
  }
  return topology_->RankAt(position);
}

}  // namespace xla_like::schedules
