#include "xla_like/core/schedules/schedule.h"

#include <algorithm>
#include <cmath>

namespace xla_like::schedules {
namespace {

int BlocksInScratch(const Plan& plan, const Problem& problem) {
  const Algorithm::Frames frames = plan.algorithms.front()->frames;
  if (problem.kind == OperationKind::kAllToAll) {
    return frames == Algorithm::Frames::kHalfTheShares ? problem.num_ranks : 0;
  }
  const bool passes_shares_on =
      plan.algorithms.size() == 1 && frames == Algorithm::Frames::kOneShare;
  if (!Reduces(problem.kind) || passes_shares_on) return 0;
  return problem.has_shares() ? problem.num_ranks : 1;
}

}  // namespace

void Schedule::Start(const Plan& plan, const Problem& problem) {
  StartStrands(plan, problem, 0, static_cast<int>(plan.strands.size()));
}

void Schedule::StartStrand(const Plan& plan, const Problem& problem, int strand) {
  StartStrands(plan, problem, strand, strand + 1);
}

void Schedule::StartStrands(const Plan& plan, const Problem& problem, int first, int end) {
  plan_ = &plan;
  problem_ = problem;
  count_ =
      problem.kind == OperationKind::kRaggedAllToAll
          ? std::max(std::ranges::max(problem.send_counts), std::ranges::max(problem.recv_counts))
          : problem.count;
  chunk_elements_ = plan.ChunkElements(problem);
  scratch_elements_ = std::min(count_, chunk_elements_) * BlocksInScratch(plan, problem);
  strand_ = first;
  strands_end_ = end;
  EnterStrand();
  LoadStage();
}

void Schedule::Next() {
  if (++next_step_ == steps_.size() && MoveToNextStage()) LoadStage();
}

void Schedule::EnterStrand() {
  const auto end_of = [&](int strand) {
    const double part = strand < 0 ? 0 : plan_->strands[strand].end;
    return part == 1 ? count_ : std::lround(part * static_cast<double>(count_));
  };
  remaining_ = {end_of(strand_ - 1), end_of(strand_) - end_of(strand_ - 1)};
  EnterChunks();
}

void Schedule::EnterChunks() {
  num_chunks_ = 0;
  do {
    const Range range = remaining_.Piece(chunk_elements_, 0);
    chunks_[num_chunks_++].Start(*plan_, plan_->strands[strand_], problem_, range);
    remaining_ = {range.end(), remaining_.count - range.count};
  } while (num_chunks_ < kPipelineDepth && remaining_.count > 0);
  phase_ = 0;
  EnterPhase();
}

void Schedule::EnterPhase() {
  pass_ = num_passes_ = stage_ = area_ = 0;
  for (int i = 0; i < num_chunks_; ++i) {
    num_passes_ = std::max(num_passes_, chunks_[i].phases()[phase_].passes);
  }
  num_stages_ = phase().algorithm->stages(phase());
}

// The chunks in hand go through each stage before any starts the next.
bool Schedule::MoveToNextStage() {
  if (++area_ < num_chunks_) return true;
  area_ = 0;
  if (++stage_ < num_stages_) return true;
  stage_ = 0;
  if (++pass_ < num_passes_) return true;
  if (phase_ + 1 < chunks_[0].phases().size()) {
    ++phase_;
    EnterPhase();
  } else if (remaining_.count > 0) {
    EnterChunks();
  } else if (++strand_ < strands_end_) {
    EnterStrand();
  } else {
    return false;
  }
  return true;
}

// Skips the stages in which this rank has nothing to do.
void Schedule::LoadStage() {
  next_step_ = 0;
  steps_.Clear();
  do {
    chunks_[area_].WriteStage(phase_, pass_, stage_, steps_);
  } while (finished() && MoveToNextStage());
}

}  // namespace xla_like::schedules
