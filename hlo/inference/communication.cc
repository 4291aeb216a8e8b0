// Collectives, sends and receives, and the asynchronous forms.

#include "xla_like/hlo/inference/infer_shape.h"
#include "xla_like/hlo/inference/rules.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

using enum HloOpcode;

ShapeOr Gathered(const Shape& x, int64_t dim, int64_t ranks) {
  XL_REQUIRE(x.dim(dim) <= kMaxShapeBytes / ranks, "at most 2^48 elements, found more");
  return x.WithDim(dim, x.dim(dim) * ranks);
}

ShapeOr Scattered(const Shape& x, int64_t dim, int64_t ranks) {
  XL_REQUIRE(x.dim(dim) % ranks == 0, "dimension ", dim, " to be divisible by the ", ranks,
             " ranks of a group, found ", x);
  return x.WithDim(dim, x.dim(dim) / ranks);
}

ShapeOr InferAllToAll(const HloOp& op, const std::vector<Shape>& shapes, int64_t ranks) {
  if (op.dimensions.empty()) {
    XL_REQUIRE(shapes.size() == ranks, "an operand for each of the ", ranks,
               " ranks of a group, found ", std::ssize(shapes), " operands");
    for (const Shape& shape : shapes) {
      XL_REQUIRE(shape == shapes[0], "operands of one shape, found ", shapes[0], " and ", shape);
    }
    return Shape::Tuple(shapes);
  }
  XL_REQUIRE(shapes.size() == 1, "one operand to split along a dimension, found ",
             std::ssize(shapes));
  XL_RETURN_IF_ERROR(CheckOneDimension(op, shapes[0]));
  XL_RETURN_IF_ERROR(Scattered(shapes[0], op.dimensions[0], ranks).status());
  return shapes[0];
}

ShapeOr InferRagged(const std::vector<Shape>& shapes, int64_t ranks) {
  const Shape& input = shapes[0];
  const Shape& output = shapes[1];
  XL_REQUIRE(input.rank() > 0 && output.rank() > 0 && input.WithDim(0, output.dim(0)) == output,
             "an input and an output that differ only in dimension 0, found ", input, " and ",
             output);
  for (const Shape& table : absl::MakeSpan(shapes).subspan(2)) {
    XL_REQUIRE(table == shapes[2], "offset and size tables of one length and type, found ",
               shapes[2], " and ", table);
  }
  XL_REQUIRE(IsInteger(shapes[2].type()) && shapes[2].rank() >= 1 && shapes[2].rank() <= 2 &&
                 shapes[2].element_count() % ranks == 0,
             "integer tables with as many entries for each of the ", ranks, " ranks, found ",
             shapes[2]);
  return output;
}

// The pass that expands this form checks the indices and sizes, as those of dynamic slices.
ShapeOr InferInPlacePermute(const HloOp& op, const std::vector<Shape>& shapes) {
  XL_REQUIRE(shapes.size() == 4 && shapes[2].is_tuple() && shapes[3].is_tuple(),
             "an input, an output and two tuples of start indices with slice_sizes, found ",
             Shape::Tuple(shapes));
  if (!shapes[0].is_array() || !shapes[1].is_array()) {
    return Unimplemented("an in-place collective-permute of tuples is not supported");
  }
  XL_REQUIRE(shapes[0].rank() > 0 && op.dimensions.size() % shapes[0].rank() == 0,
             "slice_sizes for ", shapes[0], ", found ", op.dimensions);
  return shapes[1];
}

// The verifier matches the reducer's type with the operands'.
absl::Status CheckCollectiveReducer(const HloOp& op) {
  XL_REQUIRE(op.called.size() == 1, "a reducer (to_apply), found none");
  return CheckReducer(op, 0, {op.called[0]->root()->shape()});
}

// The shape (operands, result, contexts...) of a `-start`, which keeps the declared contexts.
ShapeOr StartShape(const HloOp& op, Shape operands, Shape result) {
  std::vector<Shape> parts = {std::move(operands), std::move(result)};
  for (size_t i = 2; i < op.shape.elements().size(); ++i) parts.push_back(op.shape.element(i));
  return Shape::Tuple(std::move(parts));
}

bool IsTransfer(const Shape& shape) {
  return shape.elements().size() == 3 && shape.element(1) == Shape::Scalar(ElementType::kU32) &&
         shape.element(2).is_token();
}

}  // namespace

ShapeOr InferCollective(const HloOp& op, std::optional<int64_t> group_size) {
  std::vector<Shape> shapes = OperandShapes(op);
  if (IsInPlacePermute(op)) return InferInPlacePermute(op, shapes);
  if (op.opcode == kAllReduce || op.opcode == kReduceScatter) {
    XL_RETURN_IF_ERROR(CheckCollectiveReducer(op));
  }
  if (op.opcode == kAllReduce || op.opcode == kCollectivePermute ||
      op.opcode == kCollectiveBroadcast) {
    return OneOrTuple(std::move(shapes));
  }
  XL_REQUIRE(group_size.has_value(), "a shape before the opcode, found none");
  if (op.opcode == kAllToAll) return InferAllToAll(op, shapes, *group_size);
  if (op.opcode == kRaggedAllToAll) return InferRagged(shapes, *group_size);
  for (Shape& shape : shapes) {
    XL_RETURN_IF_ERROR(CheckOneDimension(op, shape));
    XL_ASSIGN_OR_RETURN(shape, (op.opcode == kAllGather ? Gathered : Scattered)(
                                   shape, op.dimensions[0], *group_size));
  }
  return OneOrTuple(std::move(shapes));
}

ShapeOr InferPointToPoint(const HloOp& op) {
  const Shape& last = op.operands.back()->shape();
  if (op.opcode == kSendDone || op.opcode == kRecvDone) {
    XL_REQUIRE(IsTransfer(last), "an operand of the shape (data, u32[], token[]), found ", last);
    if (op.opcode == kSendDone) return Shape::Token();
    return Shape::Tuple({last.element(0), Shape::Token()});
  }
  XL_REQUIRE(last.is_token(), "a token as the last operand, found ", last);
  XL_REQUIRE(op.opcode == kSend || IsTransfer(op.shape), "the shape (data, u32[], token[]), found ",
             op.shape);
  return Shape::Tuple({op.opcode == kSend ? OperandShape(op, 0) : op.shape.element(0),
                       Shape::Scalar(ElementType::kU32), Shape::Token()});
}

ShapeOr InferAsync(const HloOp& op, std::optional<int64_t> group_size) {
  if (op.opcode == kAsyncStart || SynchronousOpcode(op.opcode) != op.opcode) {
    HloOp started = op;
    started.opcode = op.opcode == kAsyncStart ? kCall : SynchronousOpcode(op.opcode);
    XL_ASSIGN_OR_RETURN(Shape result, InferShape(started, group_size));
    if (op.opcode == kAllReduceStart) return result;
    const std::vector<Shape> operands = OperandShapes(op);
    if (IsInPlacePermute(op)) return StartShape(op, operands[0], result);
    return StartShape(op, op.opcode == kAsyncStart ? Shape::Tuple(operands) : OneOrTuple(operands),
                      result);
  }
  const Shape& state = OperandShape(op, 0);
  if (op.opcode == kAllReduceDone || op.opcode == kAsyncUpdate) return state;
  XL_REQUIRE(state.elements().size() >= 2, "an operand of the shape (operands, result), found ",
             state);
  return state.element(1);
}

}  // namespace xla_like
