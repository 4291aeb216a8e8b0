#include <algorithm>

#include "xla_like/core/status.h"
#include "xla_like/hlo/passes/custom_calls.h"
#include "xla_like/hlo/passes/passes.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// A value of `shape` from the front of `bytes`.
HloInstruction* SplitConstant(HloBuilder& builder, const Shape& shape, const std::byte* bytes) {
  if (shape.is_array()) {
    Literal array(shape);
    std::copy_n(bytes, shape.byte_size(), array.mutable_bytes().begin());
    return builder.Constant(std::move(array));
  }
  Instructions elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(SplitConstant(builder, element, bytes));
    bytes += element.byte_size();
  }
  return builder.Op(shape.is_token() ? kAfterAll : kTuple, elements);
}

// Null unless the start indices, from operand `first` on, are in one vector.
HloInstruction* SplitIndices(HloBuilder& builder, const HloInstruction& instruction, int first) {
  if (instruction.operand_count() <= first || instruction.operand(first)->shape().is_scalar()) {
    return nullptr;
  }
  HloOp op = instruction.op();
  HloInstruction* indices = op.operands.back();
  op.operands.pop_back();
  for (int64_t i = 0; i < indices->shape().dim(0); ++i) {
    op.operands.push_back(builder.Reshape(builder.Slice(indices, {i}, {i + 1}), {}));
  }
  return builder.Op(std::move(op));
}

// The tables may have a row for each peer.
void FlattenTables(HloBuilder& builder, HloInstruction& ragged) {
  for (int i = 2; i < ragged.operand_count(); ++i) {
    HloInstruction* table = ragged.operand(i);
    ragged.SetOperand(i, builder.Reshape(table, {table->shape().element_count()}));
  }
}

// Whether this device is a target of `permute`.
HloInstruction* IsTarget(HloBuilder& builder, const HloInstruction& permute, DeviceGrid grid) {
  const bool by_replica = GroupModeOf(permute) == GroupMode::kCrossReplica;
  Literal table(Shape(ElementType::kPred, {by_replica ? grid.replicas : grid.partitions}));
  for (const auto& pair : permute.collective().source_target_pairs)
    table.SetInteger(pair.second, 1);
  HloInstruction* id = builder.Op(by_replica ? kReplicaId : kPartitionId, {});
  return builder.Reshape(builder.DynamicSlice(builder.Constant(table), {id}, {1}), {});
}

// `starts` is a tuple of indices, or a tuple of such with one for each slice.
Instructions StartsOfSlice(HloBuilder& builder, HloInstruction* starts, int64_t slice) {
  const auto elements = starts->shape().elements();
  if (!elements.empty() && elements[0].is_tuple()) starts = builder.GetTupleElement(starts, slice);
  Instructions indices;
  for (size_t i = 0; i < starts->shape().elements().size(); ++i) {
    indices.push_back(builder.GetTupleElement(starts, i));
  }
  return indices;
}

// Each device uses its own start indices. One with no source keeps its output as it is.
HloInstruction* ExpandInPlacePermute(HloBuilder& builder, const HloInstruction& permute,
                                     DeviceGrid grid) {
  HloInstruction* output = permute.operand(1);
  HloInstruction* is_target = IsTarget(builder, permute, grid);
  const size_t rank = permute.operand(0)->shape().rank();
  for (size_t slice = 0; slice < permute.dimensions().size() / rank; ++slice) {
    const DimSpan sizes = DimSpan(permute.dimensions()).subspan(slice * rank, rank);
    HloInstruction* sent = builder.DynamicSlice(
        permute.operand(0), StartsOfSlice(builder, permute.operand(2), slice), sizes);
    HloInstruction* received = builder.Op(
        {.opcode = kCollectivePermute, .operands = {sent}, .attributes = permute.op().attributes});
    received->InheritFrom(permute);
    Instructions operands = StartsOfSlice(builder, permute.operand(3), slice);
    HloInstruction* kept = builder.DynamicSlice(output, operands, sizes);
    operands.insert(operands.begin(), {output, builder.Op(kSelect, {is_target, received, kept})});
    output = builder.Op(kDynamicUpdateSlice, operands);
  }
  return output;
}

// Null for an instruction that stays.
absl::StatusOr<HloInstruction*> Replacement(HloBuilder& builder, const HloInstruction& instruction,
                                            DeviceGrid grid) {
  switch (instruction.opcode()) {
    case kCopy:
    case kDomain:
      return instruction.operand(0);
    case kConstant:
      if (instruction.shape().is_array()) return nullptr;
      return SplitConstant(builder, instruction.shape(), instruction.literal().bytes().data());
    case kGetTupleElement:
      if (instruction.operand(0)->opcode() != kTuple) return nullptr;
      return instruction.operand(0)->operand(instruction.tuple_index());
    case kDynamicSlice:
      return SplitIndices(builder, instruction, 1);
    case kDynamicUpdateSlice:
      return SplitIndices(builder, instruction, 2);
    case kCollectivePermute:
      if (!IsInPlacePermute(instruction.op())) return nullptr;
      return ExpandInPlacePermute(builder, instruction, grid);
    case kCustomCall:
      return ExpandCustomCall(builder, instruction);
    default:
      return nullptr;
  }
}

absl::Status Rewrite(HloInstruction* instruction, DeviceGrid grid) {
  HloBuilder builder(instruction, grid);
  if (instruction->opcode() == kRaggedAllToAll) FlattenTables(builder, *instruction);
  const absl::StatusOr<HloInstruction*> replacement = Replacement(builder, *instruction, grid);
  XL_RETURN_IF_ERROR(builder.status());
  if (!replacement.ok()) return ErrorAt(*instruction, replacement.status());
  if (*replacement == nullptr) return absl::OkStatus();
  if ((*replacement)->shape() != instruction->shape()) {
    return ErrorAt(*instruction,
                   InvalidArgument("expected the shape ", (*replacement)->shape().ToString(),
                                   ", found ", instruction->shape().ToString()));
  }
  Substitute(instruction, *replacement);
  return absl::OkStatus();
}

}  // namespace

absl::Status Canonicalize(HloModule& module, const PassContext& context) {
  for (HloComputation* computation : module.Computations()) {
    for (HloInstruction* instruction : computation->instructions()) {
      XL_RETURN_IF_ERROR(Rewrite(instruction, context.grid));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like
