// An operation as one rank sees it, without its buffers.

#ifndef XLA_LIKE_CORE_SCHEDULES_PROBLEM_H_
#define XLA_LIKE_CORE_SCHEDULES_PROBLEM_H_

#include <cstdint>
#include <span>

#include "xla_like/core/clique.h"
#include "xla_like/core/operation.h"

namespace xla_like::schedules {

// How many chunks a schedule works on at once, so that one travels while another is computed.
inline constexpr int kPipelineDepth = 2;
// Frames from one rank to another arrive in order. No schedule deadlocks if this many of them can
// be under way, sent but not yet fully used by the receiver.
inline constexpr int kFramesInFlight = 2 * kPipelineDepth;

struct Problem {
  OperationKind kind = OperationKind::kBarrier;
  int rank = 0;
  int num_ranks = 1;
  int64_t count = 0;           // The elements in Operation::UnitBytes.
  int64_t frame_elements = 1;  // What a frame can hold.
  int peer = -1;               // As in Operation.
  std::span<const RankId> targets;
  // The elements that a ragged all-to-all sends to and receives from each rank.
  std::span<const int64_t> send_counts;
  std::span<const int64_t> recv_counts;

  // The rank `distance` places on around the ring, for distances from -num_ranks up.
  int Neighbor(int distance) const { return (rank + num_ranks + distance) % num_ranks; }

  // Whether one buffer has a block for each rank, and the other a single one.
  bool has_shares() const {
    return kind == OperationKind::kReduceScatter || kind == OperationKind::kAllGather;
  }
};

// What selection needs to know of the elements.
struct Payload {
  int element_bytes = 1;
  int partial_bytes = 1;
  // Whether the result is the same in any order of reduction.
  bool exact = true;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_PROBLEM_H_
