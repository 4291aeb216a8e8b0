// One rank's steps in one operation, yielded lazily.

#ifndef XLA_LIKE_CORE_SCHEDULES_SCHEDULE_H_
#define XLA_LIKE_CORE_SCHEDULES_SCHEDULE_H_

#include <cstdint>
#include <span>

#include "absl/strings/string_view.h"
#include "xla_like/core/clique.h"
#include "xla_like/core/operation.h"
#include "xla_like/core/schedules/step.h"

namespace xla_like::schedules {

// How many chunks a schedule works on at once, so that one travels while another is computed.
inline constexpr int kPipelineDepth = 2;
// Frames from one rank to another arrive in order. No schedule deadlocks if this many of them can
// be under way, sent but not yet fully used by the receiver.
inline constexpr int kFramesInFlight = 2 * kPipelineDepth;

// An operation as one rank sees it, without its buffers.
struct Problem {
  OperationKind kind = OperationKind::kBarrier;
  int rank = 0;
  int num_ranks = 1;
  int64_t count = 0;           // The elements in Operation::UnitBytes.
  int64_t frame_elements = 1;  // What a frame can hold; at least half of `num_ranks`.
  int peer = -1;               // As in Operation.
  std::span<const RankId> targets;
  // The elements that a ragged all-to-all sends to and receives from each rank.
  std::span<const int64_t> send_counts;
  std::span<const int64_t> recv_counts;

  // The rank `distance` places on around the ring, for distances from -num_ranks up.
  int Neighbor(int distance) const { return (rank + num_ranks + distance) % num_ranks; }
};

// An algorithm cuts the data into chunks, and takes each chunk through the same stages.
struct Algorithm {
  struct Extent {
    int64_t chunks;
    int stages;
  };

  absl::string_view name;
  // Whether its reductions are left folds in rank order.
  bool keeps_rank_order;
  bool (*supports)(OperationKind kind);
  Extent (*extent)(const Problem& problem);
  void (*write_stage)(const Problem& problem, int64_t chunk, int stage, StepList& steps);
};

// Holds one stage at a time. Steps run in the order given. It can be reused without allocating.
class Schedule {
 public:
  // `algorithm` and the spans of `problem` outlive the run.
  void Start(const Algorithm& algorithm, const Problem& problem);

  bool finished() const { return next_step_ == steps_.size(); }
  Step step() const { return steps_[next_step_]; }
  // Which of the kPipelineDepth scratch areas the step uses.
  int scratch_area() const { return static_cast<int>(chunk_ % kPipelineDepth); }
  void Next();

 private:
  void LoadNextStage();

  const Algorithm* algorithm_ = nullptr;
  Problem problem_;
  Algorithm::Extent extent_ = {};
  int64_t chunk_ = 0;
  int stage_ = 0;
  StepList steps_;
  size_t next_step_ = 0;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_SCHEDULE_H_
