#include "xla_like/hlo/builder.h"

#include "xla_like/core/status.h"
#include "xla_like/hlo/inference/infer_shape.h"

namespace xla_like {
namespace {

using enum HloOpcode;

Dims ToDims(DimSpan values) { return {values.begin(), values.end()}; }

absl::StatusOr<Shape> ShapeOf(const HloOp& op, DeviceGrid grid) {
  std::optional<int64_t> group_size;
  if (IsCollective(SynchronousOpcode(op.opcode))) {
    XL_ASSIGN_OR_RETURN(group_size, CheckGroups(op, grid));
  }
  return InferShape(op, group_size);
}

}  // namespace

HloBuilder::HloBuilder(HloModule& module, std::string name, DeviceGrid grid)
    : computation_(module.AddComputation(std::move(name))), grid_(grid) {}

HloBuilder::HloBuilder(HloInstruction* before, DeviceGrid grid)
    : computation_(before->parent()), before_(before), grid_(grid) {}

absl::StatusOr<HloComputation*> HloBuilder::Build(HloInstruction* root) {
  XL_RETURN_IF_ERROR(status_);
  computation_->set_root(root);
  return computation_;
}

HloInstruction* HloBuilder::Op(HloOp op) {
  const absl::StatusOr<Shape> shape = ShapeOf(op, grid_);
  op.shape = shape.value_or(Shape());
  HloInstruction* added = computation_->Add(std::move(op), before_);
  if (!shape.ok() && status_.ok()) status_ = ErrorAt(*added, shape.status());
  return added;
}

HloInstruction* HloBuilder::Op(HloOpcode opcode, InstructionSpan operands) {
  return Op({.opcode = opcode, .operands = {operands.begin(), operands.end()}});
}

HloInstruction* HloBuilder::Parameter(Shape shape) {
  return Op({.opcode = kParameter,
             .shape = std::move(shape),
             .index = std::ssize(computation_->parameters())});
}

HloInstruction* HloBuilder::Constant(Literal literal) {
  return Op({.opcode = kConstant, .attributes = std::move(literal)});
}

HloInstruction* HloBuilder::Splat(const Shape& shape, double value) {
  return Broadcast(Constant(Literal::Scalar(shape.type(), value)), shape.dims());
}

HloInstruction* HloBuilder::Iota(Shape shape, int64_t dimension) {
  return Op({.opcode = kIota, .shape = std::move(shape), .dimensions = {dimension}});
}

HloInstruction* HloBuilder::Compare(ComparisonDirection direction, HloInstruction* a,
                                    HloInstruction* b) {
  return Op({.opcode = kCompare, .operands = {a, b}, .attributes = Comparison{direction}});
}

HloInstruction* HloBuilder::Convert(HloInstruction* x, ElementType type) {
  if (x->shape().is_array() && x->shape().type() == type) return x;
  return Op({.opcode = kConvert, .shape = Shape::Scalar(type), .operands = {x}});
}

HloInstruction* HloBuilder::Reshape(HloInstruction* x, DimSpan dims) {
  const Shape shape(x->shape().type(), dims);
  return shape == x->shape() ? x : Op({.opcode = kReshape, .shape = shape, .operands = {x}});
}

HloInstruction* HloBuilder::Transpose(HloInstruction* x, DimSpan permutation) {
  if (permutation == DimSpan(IotaDims(x->shape().rank()))) return x;
  return Op({.opcode = kTranspose, .operands = {x}, .dimensions = ToDims(permutation)});
}

HloInstruction* HloBuilder::Broadcast(HloInstruction* x, DimSpan dims, DimSpan mapping) {
  const Shape shape(x->shape().type(), dims);
  if (shape == x->shape() && mapping == DimSpan(IotaDims(shape.rank()))) return x;
  return Op({.opcode = kBroadcast, .shape = shape, .operands = {x}, .dimensions = ToDims(mapping)});
}

HloInstruction* HloBuilder::Slice(HloInstruction* x, DimSpan starts, DimSpan limits) {
  if (limits == DimSpan(x->shape().dims()) && starts == DimSpan(Dims(limits.size()))) return x;
  return Op({.opcode = kSlice,
             .operands = {x},
             .attributes = SliceBounds{ToDims(starts), ToDims(limits), Dims(starts.size(), 1)}});
}

HloInstruction* HloBuilder::DynamicSlice(HloInstruction* x, InstructionSpan starts, DimSpan sizes) {
  HloOp op = {.opcode = kDynamicSlice, .shape = Shape(x->shape().type(), sizes), .operands = {x}};
  op.operands.insert(op.operands.end(), starts.begin(), starts.end());
  return Op(std::move(op));
}

HloInstruction* HloBuilder::Concatenate(InstructionSpan parts, int64_t dimension) {
  return Op({.opcode = kConcatenate,
             .operands = {parts.begin(), parts.end()},
             .dimensions = {dimension}});
}

HloInstruction* HloBuilder::Dot(HloInstruction* lhs, HloInstruction* rhs,
                                DotDimensions dimensions) {
  return Op({.opcode = kDot, .operands = {lhs, rhs}, .attributes = std::move(dimensions)});
}

HloInstruction* HloBuilder::Reduce(HloInstruction* x, HloInstruction* initial, DimSpan dimensions,
                                   HloComputation* reducer) {
  return Op({.opcode = kReduce,
             .operands = {x, initial},
             .dimensions = ToDims(dimensions),
             .called = {reducer}});
}

HloInstruction* HloBuilder::Tuple(InstructionSpan elements) { return Op(kTuple, elements); }

HloInstruction* HloBuilder::GetTupleElement(HloInstruction* tuple, int64_t index) {
  return Op({.opcode = kGetTupleElement, .operands = {tuple}, .index = index});
}

HloInstruction* HloBuilder::While(HloInstruction* initial, HloComputation* condition,
                                  HloComputation* body) {
  return Op({.opcode = kWhile, .operands = {initial}, .called = {condition, body}});
}

HloInstruction* HloBuilder::AllReduce(HloInstruction* x, HloComputation* reducer,
                                      Collective groups) {
  return Op({.opcode = kAllReduce,
             .operands = {x},
             .called = {reducer},
             .attributes = std::move(groups)});
}

HloInstruction* HloBuilder::AllGather(HloInstruction* x, int64_t dimension, Collective groups) {
  return Op({.opcode = kAllGather,
             .operands = {x},
             .dimensions = {dimension},
             .attributes = std::move(groups)});
}

HloInstruction* HloBuilder::ReduceScatter(HloInstruction* x, int64_t dimension,
                                          HloComputation* reducer, Collective groups) {
  return Op({.opcode = kReduceScatter,
             .operands = {x},
             .dimensions = {dimension},
             .called = {reducer},
             .attributes = std::move(groups)});
}

HloInstruction* HloBuilder::AllToAll(HloInstruction* x, int64_t dimension, Collective groups) {
  return Op({.opcode = kAllToAll,
             .operands = {x},
             .dimensions = {dimension},
             .attributes = std::move(groups)});
}

HloComputation* HloBuilder::Reducer(HloOpcode opcode, ElementType type) {
  HloBuilder reducer(*computation_->parent(), std::string(HloOpcodeName(opcode)));
  HloInstruction* lhs = reducer.Parameter(Shape::Scalar(type));
  HloInstruction* rhs = reducer.Parameter(Shape::Scalar(type));
  reducer.computation_->set_root(reducer.Op(opcode, {lhs, rhs}));
  status_.Update(reducer.status_);
  return reducer.computation_;
}

}  // namespace xla_like
