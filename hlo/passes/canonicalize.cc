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

// Null for an instruction that stays.
absl::StatusOr<HloInstruction*> Replacement(HloBuilder& builder,
                                            const HloInstruction& instruction) {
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
    case kCustomCall:
      return ExpandCustomCall(builder, instruction);
    default:
      return nullptr;
  }
}

absl::Status Rewrite(HloInstruction* instruction) {
  HloBuilder builder(instruction);
  const absl::StatusOr<HloInstruction*> replacement = Replacement(builder, *instruction);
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

absl::Status Canonicalize(HloModule& module, const PassContext& /*context*/) {
  for (HloComputation* computation : module.Computations()) {
    for (HloInstruction* instruction : computation->instructions()) {
      XL_RETURN_IF_ERROR(Rewrite(instruction));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like
