#include "xla_like/backends/common/rewrites.h"

#include <algorithm>

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/elemental/elementwise.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like::kernels {
namespace {

// An operand of a dot, with its dimension numbers.
struct Side {
  HloInstruction* value;
  Dims batch, contracting;

  Dims free() const { return OtherDims(value->shape().rank(), batch, contracting); }
  int64_t free_size() const { return Product(SelectDims(value->shape().dims(), free())); }
};

std::pair<Side, Side> SidesOf(const HloInstruction& dot) {
  return {{dot.operand(0), dot.dot().lhs_batch, dot.dot().lhs_contracting},
          {dot.operand(1), dot.dot().rhs_batch, dot.dot().rhs_contracting}};
}

void SetSides(HloInstruction& dot, const Side& lhs, const Side& rhs, const Shape& shape) {
  dot.Reset({.opcode = HloOpcode::kDot,
             .shape = shape,
             .operands = {lhs.value, rhs.value},
             .attributes = DotDimensions{lhs.batch, rhs.batch, lhs.contracting, rhs.contracting}});
}

// The matrix product reads any strides, so the dimension numbers can stand for a transpose.
Side SkipTranspose(const Side& side) {
  if (side.value->opcode() != HloOpcode::kTranspose) return side;
  const Dims& order = side.value->dimensions();
  const Dims free = SelectDims(order, side.free());
  if (!std::is_sorted(free.begin(), free.end())) return side;
  return {side.value->operand(0), SelectDims(order, side.batch),
          SelectDims(order, side.contracting)};
}

void FoldTransposedOperands(HloInstruction& dot) {
  const auto [lhs, rhs] = SidesOf(dot);
  SetSides(dot, SkipTranspose(lhs), SkipTranspose(rhs), dot.shape());
  RemoveIfUnused(lhs.value);
  if (!rhs.value->is_removed()) RemoveIfUnused(rhs.value);
}

// The transpose of a product is the product of its operands the other way round.
void FoldTransposedResult(HloInstruction& transpose) {
  HloInstruction& dot = *transpose.operand(0);
  if (dot.opcode() != HloOpcode::kDot || dot.uses().size() > 1 || dot.is_root()) return;
  const auto [lhs, rhs] = SidesOf(dot);
  Dims swapped = IotaDims(dot.shape().rank());
  const auto free = swapped.begin() + lhs.batch.size();
  std::rotate(free, free + lhs.free().size(), swapped.end());
  if (transpose.dimensions() != swapped) return;
  SetSides(dot, rhs, lhs, transpose.shape());
  Substitute(&transpose, &dot);
}

// A product with a vector reads each element once. As a sum it streams, and can be fused.
absl::Status ExpandProductWithVector(HloInstruction& dot) {
  auto [matrix, vector] = SidesOf(dot);
  if (vector.free_size() != 1) std::swap(matrix, vector);
  const Shape& shape = matrix.value->shape();
  const ElementType type = dot.shape().type();
  if (vector.free_size() != 1 || LaneTypeOf(type) != type || shape.type() != type ||
      vector.value->shape().type() != type ||
      matrix.batch != IotaDims(static_cast<int64_t>(matrix.batch.size()))) {
    return absl::OkStatus();
  }
  const Dims places = JoinDims(matrix.batch, matrix.contracting);
  const Dims sources = JoinDims(vector.batch, vector.contracting);
  Dims mapping;
  for (const int64_t dimension : OtherDims(vector.value->shape().rank(), vector.free())) {
    mapping.push_back(
        places[std::find(sources.begin(), sources.end(), dimension) - sources.begin()]);
  }
  if (!std::is_sorted(mapping.begin(), mapping.end())) return absl::OkStatus();

  HloBuilder builder(&dot);
  HloInstruction* factors = builder.Broadcast(
      builder.Reshape(vector.value, SelectDims(shape.dims(), mapping)), shape.dims(), mapping);
  HloInstruction* terms = builder.Op(HloOpcode::kMultiply, {matrix.value, factors});
  HloInstruction* sum = builder.Reduce(terms, builder.Splat(Shape::Scalar(type), 0),
                                       matrix.contracting, builder.Reducer(HloOpcode::kAdd, type));
  HloInstruction* result = builder.Reshape(sum, dot.shape().dims());
  XL_RETURN_IF_ERROR(builder.status());
  Substitute(&dot, result);
  return absl::OkStatus();
}

// Whether each element is in exactly one window of a reduce-window by one associative operation.
bool WindowsPartition(const HloInstruction& instruction) {
  if (instruction.opcode() != HloOpcode::kReduceWindow || !instruction.shape().is_array() ||
      instruction.operand(0)->shape().element_count() == 0 ||
      !AssociativeOp(*instruction.to_apply())) {
    return false;
  }
  for (int64_t i = 0; i < instruction.shape().rank(); ++i) {
    const WindowDimension& dim = instruction.window()[i];
    const int64_t end = dim.padding_low + instruction.operand(0)->shape().dim(i);
    if (dim.stride != dim.size || dim.base_dilation != 1 || dim.window_dilation != 1 ||
        dim.padding_low < 0 || dim.padding_high < 0 ||
        instruction.shape().dim(i) * dim.size < end) {
      return false;
    }
  }
  return true;
}

// Whether it makes no difference to `outer` how often `inner` takes in its own initial value.
bool AbsorbsInitialValue(const HloInstruction& outer, const HloInstruction& inner) {
  const HloInstruction& initial = *inner.operand(1);
  const std::optional<LaneOp> op = AssociativeOp(*inner.to_apply());
  if (op != AssociativeOp(*outer.to_apply()) || initial.opcode() != HloOpcode::kConstant)
    return false;
  if (op == LaneOp::kAdd || op == LaneOp::kXor) return initial.literal().GetDouble(0) == 0;
  if (op == LaneOp::kMultiply) return initial.literal().GetDouble(0) == 1;
  return outer.operand(1)->opcode() == HloOpcode::kConstant &&
         outer.operand(1)->literal() == initial.literal();
}

// XLA compiles a long reduction to a tree of reduce-windows, which one reduce does in one pass.
void SkipReductionTree(HloInstruction& reduce) {
  while (reduce.shape().is_array()) {
    HloInstruction* inner = reduce.operand(0);
    if (!WindowsPartition(*inner) || !AbsorbsInitialValue(reduce, *inner)) return;
    for (const int64_t kept : OtherDims(inner->shape().rank(), reduce.dimensions())) {
      if (inner->window()[kept] != WindowDimension()) return;
    }
    reduce.SetOperand(0, inner->operand(0));
    if (inner->uses().empty() && !inner->is_root()) inner->parent()->Remove(inner);
  }
}

// Like a reduce, a sum over windows of narrow floats accumulates in f32 and rounds once.
absl::Status WidenWindowSum(HloInstruction& sum) {
  if (!sum.shape().is_array() || !IsNarrowFloat(sum.shape().type()) ||
      AssociativeOp(*sum.to_apply()) != LaneOp::kAdd) {
    return absl::OkStatus();
  }
  HloBuilder builder(&sum);
  HloOp wide = sum.op();
  for (HloInstruction*& operand : wide.operands)
    operand = builder.Convert(operand, ElementType::kF32);
  wide.called = {builder.Reducer(HloOpcode::kAdd, ElementType::kF32)};
  HloInstruction* result = builder.Convert(builder.Op(std::move(wide)), sum.shape().type());
  XL_RETURN_IF_ERROR(builder.status());
  Substitute(&sum, result);
  return absl::OkStatus();
}

// Pooling without padding is a reduce over split dimensions.
bool IsPooling(const HloInstruction& instruction) {
  return WindowsPartition(instruction) &&
         std::all_of(instruction.window().begin(), instruction.window().end(),
                     [](const WindowDimension& dim) {
                       return dim.padding_low == 0 && dim.padding_high == 0;
                     });
}

absl::Status ExpandPooling(HloInstruction& pooling) {
  Dims split, reduced;
  for (int64_t i = 0; i < pooling.shape().rank(); ++i) {
    split.insert(split.end(), {pooling.shape().dim(i), pooling.window()[i].size});
    reduced.push_back(2 * i + 1);
  }

  HloBuilder builder(&pooling);
  HloInstruction* result = builder.Reduce(builder.Reshape(pooling.operand(0), split),
                                          pooling.operand(1), reduced, pooling.to_apply());
  XL_RETURN_IF_ERROR(builder.status());
  Substitute(&pooling, result);
  return absl::OkStatus();
}

}  // namespace

absl::Status RewriteDotsAndWindows(HloComputation& computation) {
  for (HloInstruction* instruction : computation.instructions()) {
    if (instruction->opcode() == HloOpcode::kDot) FoldTransposedOperands(*instruction);
    if (instruction->opcode() == HloOpcode::kReduce) SkipReductionTree(*instruction);
    if (instruction->opcode() == HloOpcode::kTranspose) FoldTransposedResult(*instruction);
  }
  for (HloInstruction* instruction : computation.instructions()) {
    const HloOpcode opcode = instruction->opcode();
    if (opcode == HloOpcode::kDot) XL_RETURN_IF_ERROR(ExpandProductWithVector(*instruction));
    if (opcode != HloOpcode::kReduceWindow) continue;
    XL_RETURN_IF_ERROR(IsPooling(*instruction) ? ExpandPooling(*instruction)
                                               : WidenWindowSum(*instruction));
  }
  return absl::OkStatus();
}

}  // namespace xla_like::kernels
