#include "xla_like/core/schedules/schedule.h"

namespace xla_like::schedules {

void Schedule::Start(const Algorithm& algorithm, const Problem& problem) {
  algorithm_ = &algorithm;
  problem_ = problem;
  extent_ = algorithm.extent(problem);
  chunk_ = 0;
  stage_ = 0;
  next_step_ = 0;
  steps_.Clear();
  algorithm.write_stage(problem, 0, 0, steps_);
  if (finished()) LoadNextStage();
}

void Schedule::Next() {
  ++next_step_;
  if (finished()) LoadNextStage();
}

// A group of kPipelineDepth chunks goes through each stage before any starts the next.
void Schedule::LoadNextStage() {
  next_step_ = 0;
  steps_.Clear();
  while (finished()) {
    const int64_t group = chunk_ - scratch_area();
    if (chunk_ + 1 < std::min(group + kPipelineDepth, extent_.chunks)) {
      ++chunk_;
    } else if (++stage_ < extent_.stages) {
      chunk_ = group;
    } else {
      stage_ = 0;
      if (++chunk_ == extent_.chunks) return;
    }
    algorithm_->write_stage(problem_, chunk_, stage_, steps_);
  }
}

}  // namespace xla_like::schedules
