#include "xla_like/hlo/inference/infer_shape.h"

#include "xla_like/hlo/inference/rules.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

using enum HloOpcode;

bool AllowsNoOperands(HloOpcode opcode) {
  return opcode == kTuple || opcode == kAfterAll || opcode == kCall || opcode == kFusion ||
         opcode == kCustomCall || opcode == kAsyncStart || opcode == kScan;
}

bool TakesOnlyArrays(HloOpcode opcode) {
  if (opcode == kCopy || opcode == kFusion || opcode == kCustomCall) return false;
  return IsElementwise(opcode) || IsCollective(opcode) || ClassOf(opcode) == OpcodeClass::kLocal;
}

absl::Status CheckOperands(const HloOp& op) {
  const int64_t arity = InfoOf(op.opcode).arity;
  const int64_t count = std::ssize(op.operands);
  XL_REQUIRE(arity == kVariadic || count == arity, arity, " operands, found ", count);
  XL_REQUIRE(arity != kVariadic || count > 0 || AllowsNoOperands(op.opcode),
             "operands, found none");
  if (!TakesOnlyArrays(op.opcode) || IsInPlacePermute(op)) return absl::OkStatus();
  for (int64_t i = 0; i < count; ++i) {
    XL_REQUIRE(OperandShape(op, i).is_array(), "operand ", i, " to be an array, found ",
               OperandShape(op, i));
  }
  return absl::OkStatus();
}

ShapeOr InferCall(const HloOp& op) {
  XL_REQUIRE(op.called.size() == 1, "one computation to call, found ", std::ssize(op.called));
  const Shape& result = op.called[0]->root()->shape();
  XL_RETURN_IF_ERROR(CheckCallee(op, 0, OperandShapes(op), result));
  return result;
}

ShapeOr InferWhile(const HloOp& op) {
  const Shape& state = OperandShape(op, 0);
  XL_RETURN_IF_ERROR(CheckCallee(op, 0, {state}, Shape::Scalar(ElementType::kPred)));
  XL_RETURN_IF_ERROR(CheckCallee(op, 1, {state}, state));
  return state;
}

ShapeOr InferConditional(const HloOp& op) {
  const Shape& selector = OperandShape(op, 0);
  const int64_t branches = std::ssize(op.called);
  XL_REQUIRE(branches > 0 && op.operands.size() == branches + 1,
             "a selector and an operand for each branch, found ", std::ssize(op.operands),
             " operands and ", branches, " branches");
  XL_REQUIRE(selector == Shape::Scalar(ElementType::kS32) ||
                 (selector == Shape::Scalar(ElementType::kPred) && branches == 2),
             "an s32[] selector, or a pred[] for two branches, found ", selector);
  const Shape& result = op.called[0]->root()->shape();
  for (int64_t i = 0; i < branches; ++i) {
    XL_RETURN_IF_ERROR(CheckCallee(op, i, {OperandShape(op, i + 1)}, result));
  }
  return result;
}

ShapeOr InferStructural(const HloOp& op) {
  switch (op.opcode) {
    case kParameter:
      return op.shape;
    case kConstant:
      return op.attributes.As<Literal>().shape();
    case kPartitionId:
    case kReplicaId:
      return Shape::Scalar(ElementType::kU32);
    case kTuple:
      return Shape::Tuple(OperandShapes(op));
    case kGetTupleElement: {
      const Shape& tuple = OperandShape(op, 0);
      XL_REQUIRE(op.index >= 0 && op.index < std::ssize(tuple.elements()),
                 "a tuple with an element ", op.index, ", found ", tuple);
      return tuple.element(op.index);
    }
    case kAfterAll:
      for (const HloInstruction* operand : op.operands) {
        XL_REQUIRE(operand->shape().is_token(), "tokens, found ", operand->shape());
      }
      return Shape::Token();
    case kAddDependency:
      XL_REQUIRE(OperandShape(op, 1).is_token(), "a token, found ", OperandShape(op, 1));
      return OperandShape(op, 0);
    case kCall:
      return InferCall(op);
    case kWhile:
      return InferWhile(op);
    case kScan:
      return InferScan(op);
    case kConditional:
      return InferConditional(op);
    default:
      return OperandShape(op, 0);
  }
}

ShapeOr InferRandomBits(const HloOp& op) {
  const Shape& state = OperandShape(op, 0);
  XL_REQUIRE(state.rank() == 1 && IsUnsigned(state.type()) && ByteWidth(state.type()) >= 4 &&
                 state.byte_size() >= 16,
             "a state such as u64[2] or u64[3], found ", state);
  XL_REQUIRE(op.shape.elements().size() == 2 && op.shape.element(1).is_array(),
             "the shape (state, bits), found ", op.shape);
  return Shape::Tuple({state, op.shape.element(1)});
}

ShapeOr InferLocal(const HloOp& op) {
  switch (op.opcode) {
    case kCustomCall:
      return op.shape;
    case kFusion:
      return InferCall(op);
    case kRngBitGenerator:
      return InferRandomBits(op);
    case kGather:
      return InferGather(op);
    case kScatter:
      return InferScatter(op);
    case kMap:
    case kReduce:
    case kReduceWindow:
    case kSelectAndScatter:
    case kSort:
    case kTopK:
      return InferReduction(op);
    case kCholesky:
    case kConvolution:
    case kDot:
    case kFft:
    case kTriangularSolve:
      return InferLinearAlgebra(op);
    default:
      return InferDataMovement(op);
  }
}

ShapeOr InferByClass(const HloOp& op, std::optional<int64_t> group_size) {
  switch (ClassOf(op.opcode)) {
    case OpcodeClass::kElementwise:
      return InferElementwise(op);
    case OpcodeClass::kLocal:
      return InferLocal(op);
    case OpcodeClass::kCollective:
      return InferCollective(op, group_size);
    case OpcodeClass::kPointToPoint:
      return InferPointToPoint(op);
    case OpcodeClass::kAsync:
      return InferAsync(op, group_size);
    default:
      return InferStructural(op);
  }
}

}  // namespace

absl::StatusOr<Shape> InferShape(const HloOp& op, std::optional<int64_t> group_size) {
  XL_REQUIRE(op.shape.FitsLimits(), "a shape within the limits, found ", op.shape);
  XL_RETURN_IF_ERROR(CheckOperands(op));
  ShapeOr shape = InferByClass(op, group_size);
  if (!shape.ok()) return shape;
  // Such a tuple may be too large to print.
  XL_REQUIRE(shape->FitsLimits() || !shape->is_tuple(), "a result within the limits of ",
             kMaxTupleElements, " tuple elements, a depth of ", kMaxTupleDepth,
             " and 2^48 bytes, found a larger tuple");
  XL_REQUIRE(shape->FitsLimits(), "a result within the limits, found ", *shape);
  return shape;
}

}  // namespace xla_like
