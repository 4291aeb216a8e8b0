#include "xla_like/hlo/passes/custom_calls.h"

#include "xla_like/core/status.h"
#include "xla_like/hlo/lapack_option.h"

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

// Gives (matrix, status). The other triangle stays as it was, and a status of 1 means a failure.
absl::StatusOr<HloInstruction*> ExpandPotrf(HloBuilder& builder, const HloInstruction& call) {
  XL_ASSIGN_OR_RETURN(const char triangle, LapackOption(call, "uplo", "LU"));
  HloInstruction* factor = builder.Op({.opcode = HloOpcode::kCholesky,
                                       .operands = call.op().operands,
                                       .attributes = Triangular{.lower = triangle == 'L'}});
  XL_RETURN_IF_ERROR(builder.status());
  const Shape indices = factor->shape().WithType(ElementType::kS32);
  const int64_t row = indices.rank() - 2;
  HloInstruction* in_triangle =
      builder.Compare(triangle == 'L' ? ComparisonDirection::kGe : ComparisonDirection::kLe,
                      builder.Iota(indices, row), builder.Iota(indices, row + 1));
  HloInstruction* failed =
      builder.Reduce(builder.Compare(ComparisonDirection::kNe, factor, factor),
                     builder.Splat(Shape::Scalar(ElementType::kPred), 0), {row, row + 1},
                     builder.Reducer(HloOpcode::kOr, ElementType::kPred));
  return builder.Tuple({builder.Op(HloOpcode::kSelect, {in_triangle, factor, call.operand(0)}),
                        builder.Convert(failed, ElementType::kS32)});
}

absl::StatusOr<HloInstruction*> ExpandTrsm(HloBuilder& builder, const HloInstruction& call) {
  constexpr absl::string_view kTransposeKinds = "NTC";
  XL_ASSIGN_OR_RETURN(const char side, LapackOption(call, "side", "LR"));
  XL_ASSIGN_OR_RETURN(const char triangle, LapackOption(call, "uplo", "LU"));
  XL_ASSIGN_OR_RETURN(const char diagonal, LapackOption(call, "diag", "NU"));
  XL_ASSIGN_OR_RETURN(const char transpose, LapackOption(call, "trans_x", kTransposeKinds));
  return builder.Op(
      {.opcode = HloOpcode::kTriangularSolve,
       .operands = call.op().operands,
       .attributes = Triangular{side == 'L', triangle == 'L', diagonal == 'U',
                                static_cast<TransposeKind>(kTransposeKinds.find(transpose))}});
}

}  // namespace

absl::StatusOr<HloInstruction*> ExpandCustomCall(HloBuilder& builder, const HloInstruction& call) {
  const absl::string_view target = call.custom_call().target;
  if (target == "TopK") return ExpandTopK(builder, call);
  if (IsLapackCall(call, "potrf")) return ExpandPotrf(builder, call);
  if (IsLapackCall(call, "trsm")) return ExpandTrsm(builder, call);
  if ((target == "LayoutConstraint" || target == "annotate_device_placement") &&
      call.operand_count() == 1) {
    return call.operand(0);
  }
  return nullptr;
}

}  // namespace xla_like
