// One rank's part in taking one chunk through a plan.

#ifndef XLA_LIKE_CORE_SCHEDULES_CHUNK_H_
#define XLA_LIKE_CORE_SCHEDULES_CHUNK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "xla_like/core/schedules/plan.h"

namespace xla_like::schedules {

// It can be reused without allocating.
class Chunk {
 public:
  // `range` is the chunk's part of Problem::count. The other arguments outlive its use.
  void Start(const Plan& plan, const Strand& strand, const Problem& problem, Range range);

  // In the order in which they run. All the chunks of a strand have the same ones.
  std::span<const Phase> phases() const { return phases_; }

  // Appends steps that name the caller's buffers. It appends none for a pass that it does not need.
  void WriteStage(size_t phase, int64_t pass, int stage, StepList& steps);

 private:
  void AddPhases(Phase phase, int axis, int position, int leader);
  void AddPhase(Phase phase, int axis, Pattern pattern);
  void AssignLayers();
  // Cuts a step of a reduce-scatter or all-gather where the vector passes from block to block.
  void WriteByBlock(const Step& step, StepList& steps) const;
  int RankOfBlock(int64_t block) const;

  const Plan* plan_ = nullptr;
  const Topology* topology_ = nullptr;
  const Problem* problem_ = nullptr;
  Range range_;
  std::vector<Phase> phases_;
  StepList on_vector_;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_CHUNK_H_
