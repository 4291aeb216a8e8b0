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
bool IsPooling(const HloInstruction& reduce) {
  const Shape& input = reduce.operand(0)->shape();
  if (!reduce.shape().is_array() || input.element_count() == 0 ||
      !AssociativeOp(*reduce.to_apply())) {
    return false;
  }
  for (int64_t i = 0; i < input.rank(); ++i) {
    const WindowDimension& dim = reduce.window()[i];
    if (dim != WindowDimension{.size = dim.size, .stride = dim.size} ||
        input.dim(i) % dim.size != 0) {
      return false;
    }
  }
  return true;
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
    const HloOpcode opcode = instruction->opcode();
    if (opcode == HloOpcode::kDot) XL_RETURN_IF_ERROR(ExpandProductWithVector(*instruction));
    if (opcode != HloOpcode::kReduceWindow) continue;
    XL_RETURN_IF_ERROR(IsPooling(*instruction) ? ExpandPooling(*instruction)
                                               : WidenWindowSum(*instruction));
  }
  return absl::OkStatus();
}

}  // namespace xla_like::kernels
