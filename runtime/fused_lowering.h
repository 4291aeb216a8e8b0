// Lowers a fusion that holds all-to-alls or a large FFT to a step for each of its stages.

#ifndef XLA_LIKE_RUNTIME_FUSED_LOWERING_H_
#define XLA_LIKE_RUNTIME_FUSED_LOWERING_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "xla_like/runtime/collective_lowering.h"
#include "xla_like/runtime/fused_stage.h"
#include "xla_like/runtime/routine_builder.h"

namespace xla_like::runtime {

// How an exchange is cut up where it needs messages. A step's second and third scratch hold the
// messages that it gathers and scatters: room to send and to receive each chunk in flight.
struct Chunking {
  static constexpr int64_t kMaxInFlight = 3;

  Chunking(const FusedStage::Outline& outline, int64_t num_ranks);

  int64_t pieces_per_chunk, chunks, in_flight;
  int64_t messages;  // That a rank keeps for each exchange. Each has room for a chunk's shares.
};

// Empty if the instruction is to be one kernel.
absl::StatusOr<FusedStages> StagesOf(const HloInstruction& instruction, const Device& device);

absl::Status LowerStages(const HloInstruction& fusion, const FusedStages& stages,
                         CollectiveTables& tables, RoutineBuilder& builder);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_FUSED_LOWERING_H_
