#include <algorithm>

#include "xla_like/core/status.h"
#include "xla_like/hlo/elements.h"
#include "xla_like/hlo/passes/passes.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {
namespace {

// The bytes of `x`, in row-major order, as elements of `type`.
HloInstruction* Reinterpret(HloBuilder& builder, HloInstruction* x, ElementType type) {
  if (x->shape().type() == type) return x;
  if (const int64_t parts = BitWidth(type) / BitWidth(x->shape().type()); parts > 1) {
    x = builder.Reshape(x, {x->shape().element_count() / parts, parts});
  }
  return builder.Op(
      {.opcode = HloOpcode::kBitcastConvert, .shape = Shape::Scalar(type), .operands = {x}});
}

// The bitcast stays as a copy, since later bitcasts read its layout.
absl::Status ExpandBitcast(HloInstruction* bitcast) {
  HloBuilder builder(bitcast);
  const Shape shape = bitcast->shape();
  const Dims order = MajorToMinor(shape);
  HloInstruction* x = bitcast->operand(0);
  x = builder.Transpose(x, MajorToMinor(x->shape()));
  x = builder.Reshape(Reinterpret(builder, x, shape.type()), SelectDims(shape.dims(), order));
  x = builder.Transpose(x, InversePermutation(order));
  bitcast->Reset({.opcode = HloOpcode::kCopy, .shape = shape, .operands = {x}});
  return builder.status();
}

}  // namespace

absl::Status RemoveLayouts(HloModule& module, const PassContext& /*context*/) {
  for (HloComputation* computation : module.Computations()) {
    for (HloInstruction* instruction : computation->instructions()) {
      if (instruction->opcode() == HloOpcode::kBitcast) {
        XL_RETURN_IF_ERROR(ExpandBitcast(instruction));
      }
    }
    for (HloInstruction* instruction : computation->instructions()) {
      const Shape& shape = instruction->shape();
      if (!shape.has_default_layout()) instruction->set_shape(shape.WithDefaultLayout());
    }
  }
  std::erase_if(module.mutable_header().others,
                [](const auto& entry) { return entry.first == "entry_computation_layout"; });
  return absl::OkStatus();
}

}  // namespace xla_like
