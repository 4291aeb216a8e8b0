// Lowers a fusion that holds all-to-alls to a step for each of its stages.

#ifndef XLA_LIKE_RUNTIME_FUSED_LOWERING_H_
#define XLA_LIKE_RUNTIME_FUSED_LOWERING_H_

#include <cstdint>

#include "absl/status/status.h"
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

bool HoldsAllToAll(const HloInstruction& instruction);

absl::Status LowerFusedExchanges(const HloInstruction& fusion, CollectiveTables& tables,
                                 RoutineBuilder& builder);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_FUSED_LOWERING_H_
