// One operation's way through its schedule.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SCHEDULE_RUN_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SCHEDULE_RUN_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/network/frame_header.h"
#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/backends/cpu/collectives/network/step_evaluator.h"
#include "xla_like/core/schedules/schedule.h"
#include "xla_like/core/schedules/selection.h"

namespace xla_like::network {

using schedules::Problem;

// What the lanes of one rank share.
struct NetworkRank {
  int64_t payload_bytes() const { return link.frame_bytes() - sizeof(FrameHeader); }

  const CliqueKey clique;
  const int rank;
  const schedules::AlgorithmSelector selector;
  Link& link;
  StepEvaluator evaluator{payload_bytes()};
};

// Reused from one operation of a lane to the next, so that it allocates only at first.
class ScheduleRun {
 public:
  explicit ScheduleRun(NetworkRank& self) : self_(self) {}

  // `operation` stays valid until the run has finished or is abandoned.
  absl::Status Start(const Operation& operation, const Signature& signature);

  // Runs steps until one must wait or `budget_bytes` have been moved, and says whether it ran any.
  absl::StatusOr<bool> Advance(int64_t budget_bytes);

  bool finished() const { return schedule_.finished(); }
  const FrameHeader& header() const { return header_; }
  // The ranks that stopped the last Advance.
  std::span<const int> awaited() const { return awaited_; }
  // An error if `peer` has sent a frame of a later collective in place of the awaited one.
  absl::Status CheckNotSkippedBy(int peer) const;

 private:
  Problem ProblemFor(const Operation& operation) const;
  void StartSchedule(const Operation& operation, const Problem& problem);
  void StartRegular(const Operation& operation);
  void StartRaggedTables();
  absl::Status StartRaggedData();

  // A step that only copies, between whole frames and contiguous memory of the caller's.
  struct DirectCopy {
    const std::byte* from = nullptr;  // Null for a frame.
    std::byte* to = nullptr;          // Null if all the destinations are frames.
  };
  std::optional<DirectCopy> AsDirectCopy(const Step& step) const;

  // Each of these runs the step, or else fills `awaited_`.
  absl::Status RunThroughFrames(const Step& step);
  absl::Status RunDirectly(const Step& step, const DirectCopy& copy);

  // These fill `received_` and `to_send_`, or else `awaited_`.
  absl::Status FindReceivedFrames(const Step& step, bool heads_suffice);
  absl::Status ReserveFrames(const Step& step);
  absl::Status CheckFrame(const Place& place, int64_t count,
                          std::span<const std::byte> frame) const;
  void PassFramesOn(const Step& step);
  int64_t FrameBytes(const Place& place, int64_t count) const;
  absl::Status DepartureError(int peer) const;

  NetworkRank& self_;
  const Operation* operation_ = nullptr;
  Channel channel_ = Channel::kCollectives;
  FrameHeader header_;
  StepContext context_;
  schedules::Schedule schedule_;
  std::vector<const std::byte*> received_;
  std::vector<std::byte*> to_send_;
  std::vector<int> awaited_;

  // A ragged all-to-all first exchanges where each slice goes and how many rows it has.
  struct Ragged {
    bool exchanging_tables = false;
    Operation exchange;
    std::vector<int64_t> announced;  // For each rank, its slices' offsets and then their sizes.
    std::vector<int64_t> output_offsets;
    std::vector<int64_t> send_counts;
    std::vector<int64_t> recv_counts;
  } ragged_;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SCHEDULE_RUN_H_
