#include "xla_like/hlo/passes/custom_calls.h"

#include "xla_like/core/status.h"

namespace xla_like {
namespace {

absl::StatusOr<HloInstruction*> ExpandTopK(HloBuilder& builder, const HloInstruction& call) {
  const Shape& shape = call.shape();
  if (shape.elements().size() != 2 || shape.element(0).rank() == 0) {
    return InvalidArgument("expected the shape (values, indices), found ", shape.ToString());
  }
  return builder.Op({.opcode = HloOpcode::kTopK,
                     .operands = call.op().operands,
                     .attributes = TopK{shape.element(0).dims().back()}});
}

}  // namespace

absl::StatusOr<HloInstruction*> ExpandCustomCall(HloBuilder& builder, const HloInstruction& call) {
  const absl::string_view target = call.custom_call().target;
  if (target == "TopK") return ExpandTopK(builder, call);
  return nullptr;
}

}  // namespace xla_like
