#include "xla_like/runtime/fused_lowering.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/printer.h"

namespace xla_like::runtime {
namespace {

// A chunk should stay in cache between its transform and its send, and still make long messages.
constexpr int64_t kMessageBytes = 512 << 10;
constexpr int64_t kMaxChunkBytes = 4 << 20;
// One kernel would keep the arrays between its stages in its scratch. Large ones are worth the
// buffer plan's care, which can put them in a donated argument.
constexpr int64_t kMinPlannedBytes = 16 << 20;

bool IsWorthStages(const HloInstruction& instruction) {
  if (instruction.opcode() != HloOpcode::kFusion) return false;
  for (const HloInstruction* member : instruction.to_apply()->instructions()) {
    if (member->opcode() == HloOpcode::kAllToAll ||
        (member->opcode() == HloOpcode::kFft && member->shape().byte_size() >= kMinPlannedBytes)) {
      return true;
    }
  }
  return false;
}

absl::Status AddExchange(const FusedStage::Outline& outline, CollectiveTables& tables,
                         RoutineBuilder& builder, Step& step, FusedAction& action) {
  const HloInstruction& all_to_all = *outline.all_to_all;
  XL_ASSIGN_OR_RETURN(const int32_t grouping, tables.groupings.Resolve(all_to_all));
  const int64_t ranks = tables.plan.cliques[tables.plan.groupings[grouping].cliques[0]].size();
  const int exchanges = outline.gathered_bytes > 0 && outline.scattered_bytes > 0 ? 2 : 1;
  const BufferView whole(nullptr, exchanges * all_to_all.shape().byte_size());
  // Ranks whose fusions differ would lay out the data differently, so they must not meet.
  const Label label(
      absl::StrCat(all_to_all.name(), " in ",
                   absl::Hex(Fingerprint(*all_to_all.parent()) + outline.result_bytes)),
      tables.source_lines.Of(all_to_all));
  action.communication =
      std::make_unique<Communication>(Communication{.kind = OperationKind::kAllToAll,
                                                    .type = all_to_all.shape().type(),
                                                    .grouping = grouping,
                                                    .sends = {{step.reads[0], 0, whole}},
                                                    .recvs = {{step.writes[0], 0, whole}},
                                                    .label = label});
  const Chunking chunking(outline, ranks);
  for (const int64_t share_bytes : {outline.gathered_bytes, outline.scattered_bytes}) {
    step.scratch.push_back(builder.NewValue(
        chunking.messages * chunking.pieces_per_chunk * share_bytes, kCacheLineBytes));
  }
  step.ordered = true;
  return absl::OkStatus();
}

}  // namespace

Chunking::Chunking(const FusedStage::Outline& outline, int64_t num_ranks) {
  const int64_t by_message =
      kMessageBytes / std::max(outline.gathered_bytes, outline.scattered_bytes);
  const int64_t by_chunk =
      kMaxChunkBytes / num_ranks / (outline.gathered_bytes + outline.scattered_bytes);
  pieces_per_chunk = std::clamp<int64_t>(std::min(by_message, by_chunk), 1, outline.pieces);
  chunks = CeilDiv(outline.pieces, pieces_per_chunk);
  // Pieces that are larger than a chunk should be still overlap, with less memory.
  in_flight = std::min(chunks, by_chunk > 0 ? kMaxInFlight : 2);
  messages = 2 * in_flight * num_ranks;
}

absl::StatusOr<FusedStages> StagesOf(const HloInstruction& instruction, const Device& device) {
  if (!IsWorthStages(instruction)) return FusedStages();
  absl::StatusOr<FusedStages> stages = device.CompileStages(instruction);
  return absl::IsUnimplemented(stages.status()) ? FusedStages() : std::move(stages);
}

absl::Status LowerStages(const HloInstruction& fusion, const FusedStages& stages,
                         CollectiveTables& tables, RoutineBuilder& builder) {
  ValueIds reads = builder.OperandLeaves(fusion);
  for (const std::shared_ptr<const FusedStage>& stage : stages) {
    const FusedStage::Outline& outline = stage->outline();
    const ValueId result = builder.NewValue(outline.result_bytes, ByteWidth(fusion.shape().type()));
    Step step{.instruction = &fusion,
              .reads = reads,
              .writes = {result},
              .scratch = {builder.NewValue(stage->scratch_bytes(), kCacheLineBytes)}};
    FusedAction action{.stage = stage, .flops = outline.flops};
    if (outline.all_to_all != nullptr) {
      XL_RETURN_IF_ERROR(AddExchange(outline, tables, builder, step, action));
    }
    step.action = std::move(action);
    const ReadAndWrite in_place{0, result};
    builder.Add(std::move(step), {&in_place, stage->MayOverwrite(0, 0) ? 1U : 0U});
    reads[0] = result;
  }
  builder.leaves(fusion) = {reads[0]};
  return absl::OkStatus();
}

}  // namespace xla_like::runtime
