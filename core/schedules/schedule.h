// One rank's steps in one operation, yielded lazily.

#ifndef XLA_LIKE_CORE_SCHEDULES_SCHEDULE_H_
#define XLA_LIKE_CORE_SCHEDULES_SCHEDULE_H_

#include <array>
#include <cstdint>

#include "xla_like/core/schedules/chunk.h"
#include "xla_like/core/schedules/plan.h"
#include "xla_like/core/schedules/problem.h"
#include "xla_like/core/schedules/step.h"

namespace xla_like::schedules {

// Holds one stage at a time. Steps run in the order given. It can be reused without allocating.
class Schedule {
 public:
  // Runs the strands one after another. `plan` supports `problem`; it and the spans of `problem`
  // outlive the run, during which the schedule stays where it is.
  void Start(const Plan& plan, const Problem& problem);
  // Runs one strand alone. Its frames are in order only among themselves.
  void StartStrand(const Plan& plan, const Problem& problem, int strand);

  bool finished() const { return next_step_ == steps_.size(); }
  Step step() const { return steps_[next_step_]; }
  // Which of the kPipelineDepth scratch areas the step uses, and how large they must be.
  int scratch_area() const { return area_; }
  int64_t scratch_elements() const { return scratch_elements_; }
  // The phase that the step belongs to.
  const Phase& phase() const { return chunks_[area_].phases()[phase_]; }
  // Whether a later phase reads what the step writes, which had then better stay in the caches.
  bool is_read_again() const { return phase_ + 1 < chunks_[area_].phases().size(); }
  void Next();

 private:
  void StartStrands(const Plan& plan, const Problem& problem, int first, int end);
  void EnterStrand();
  void EnterChunks();
  void EnterPhase();
  // False at the end.
  bool MoveToNextStage();
  void LoadStage();

  const Plan* plan_ = nullptr;
  Problem problem_;
  int64_t count_ = 0;
  int64_t chunk_elements_ = 0;
  int64_t scratch_elements_ = 0;
  int strand_ = 0;
  int strands_end_ = 0;
  Range remaining_;  // Of the strand, after the chunks in hand.

  std::array<Chunk, kPipelineDepth> chunks_;
  int num_chunks_ = 0;
  size_t phase_ = 0;
  int64_t pass_ = 0;
  int64_t num_passes_ = 0;
  int stage_ = 0;
  int num_stages_ = 0;
  int area_ = 0;

  StepList steps_;
  size_t next_step_ = 0;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_SCHEDULE_H_
