#include "xla_like/hlo/inference/rules.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

using enum HloOpcode;

ShapeOr InferBroadcast(const HloOp& op, const Shape& x) {
  XL_RETURN_IF_ERROR(CheckDimensions("dimensions", op.shape.rank(), op.dimensions));
  XL_REQUIRE(SelectDims(op.shape.dims(), op.dimensions) == x.dims(), "dimensions ", op.dimensions,
             " of ", op.shape, " to be those of the operand, found ", x);
  return op.shape.WithType(x.type());
}

absl::Status CheckReinterpretable(const Shape& from, const Shape& to) {
  XL_REQUIRE(IsComplex(from.type()) == IsComplex(to.type()),
             "both types or neither to be complex, found ", from, " and ", to);
  return absl::OkStatus();
}

ShapeOr InferBitcastConvert(const HloOp& op, const Shape& x) {
  const int from = BitWidth(x.type());
  const int to = BitWidth(op.shape.type());
  XL_RETURN_IF_ERROR(CheckReinterpretable(x, op.shape));
  Dims dims = x.dims();
  if (from > to) dims.push_back(from / to);
  if (from < to) {
    XL_REQUIRE(!dims.empty() && dims.back() == to / from, "a last dimension of ", to / from,
               ", found ", x);
    dims.pop_back();
  }
  return Shape(op.shape.type(), dims);
}

ShapeOr InferConcatenate(const HloOp& op, const Shape& first) {
  XL_RETURN_IF_ERROR(CheckOneDimension(op, first));
  const int64_t dim = op.dimensions[0];
  int64_t size = 0;
  for (const HloInstruction* operand : op.operands) {
    const Shape& part = operand->shape();
    XL_REQUIRE(part.rank() == first.rank() && part.WithDim(dim, first.dim(dim)) == first,
               "operands that differ only in dimension ", dim, ", found ", first, " and ", part);
    size += part.dim(dim);
    XL_REQUIRE(IsModest(size), "at most 2^48 elements, found more");
  }
  return first.WithDim(dim, size);
}

ShapeOr InferSlice(const HloOp& op, const Shape& x) {
  const auto& [starts, limits, strides] = op.attributes.As<SliceBounds>();
  XL_REQUIRE(starts.size() == x.rank() && limits.size() == x.rank() && strides.size() == x.rank(),
             "bounds for each dimension of ", x, ", found ", std::ssize(starts));
  Dims dims;
  for (int i = 0; i < x.rank(); ++i) {
    XL_REQUIRE(0 <= starts[i] && starts[i] <= limits[i] && limits[i] <= x.dim(i) &&
                   strides[i] > 0 && IsModest(strides[i]),
               "bounds within ", x, " and a positive stride, found [", starts[i], ":", limits[i],
               ":", strides[i], "] in dimension ", i);
    dims.push_back((limits[i] - starts[i] + strides[i] - 1) / strides[i]);
  }
  return Shape(x.type(), dims);
}

// The operands from `first` on place a window of `sizes` in `x`.
absl::Status CheckDynamicWindow(const HloOp& op, int64_t first, const Shape& x, const Dims& sizes) {
  XL_REQUIRE(sizes.size() == x.rank(), "a slice with the rank of ", x, ", found ", sizes);
  for (int i = 0; i < x.rank(); ++i) {
    XL_REQUIRE(sizes[i] <= x.dim(i), "a slice that fits in ", x, ", found ", sizes);
  }
  const int64_t count = std::ssize(op.operands) - first;
  if (count == 1 && IsInteger(OperandShape(op, first).type()) &&
      OperandShape(op, first).dims() == Dims{x.rank()}) {
    return absl::OkStatus();  // All the indices in one vector.
  }
  XL_REQUIRE(count == x.rank(), "a start index for each dimension of ", x, ", found ", count);
  for (int64_t i = first; i < first + count; ++i) {
    const Shape& index = OperandShape(op, i);
    XL_REQUIRE(index.is_scalar() && IsInteger(index.type()) && index == OperandShape(op, first),
               "start indices that are integer scalars of one type, found ", index);
  }
  return absl::OkStatus();
}

ShapeOr InferDynamicUpdateSlice(const HloOp& op, const Shape& x) {
  XL_REQUIRE(op.operands.size() >= 2, "an array and an update, found one operand");
  const Shape& update = OperandShape(op, 1);
  XL_REQUIRE(update.type() == x.type(), "an update with the type of ", x, ", found ", update);
  XL_RETURN_IF_ERROR(CheckDynamicWindow(op, 2, x, update.dims()));
  return x;
}

ShapeOr InferPad(const HloOp& op, const Shape& x) {
  const auto& padding = op.attributes.As<Padding>();
  XL_REQUIRE(OperandShape(op, 1) == Shape::Scalar(x.type()), "a scalar with the type of ", x,
             " to pad with, found ", OperandShape(op, 1));
  XL_REQUIRE(padding.size() == x.rank(), "padding for each dimension of ", x, ", found ",
             std::ssize(padding));
  Dims dims;
  for (int i = 0; i < x.rank(); ++i) {
    const auto [low, high, interior] = padding[i];
    const int64_t gaps = std::max<int64_t>(x.dim(i) - 1, 0);
    XL_REQUIRE(
        IsModest(low) && IsModest(high) && interior >= 0 && interior <= kMaxShapeBytes / (gaps + 1),
        "padding of at most 2^48, and no negative interior, found ", low, "_", high, "_", interior);
    dims.push_back(low + x.dim(i) + gaps * interior + high);
    XL_REQUIRE(dims[i] >= 0, "padding that leaves no negative size, found ", dims[i]);
  }
  return Shape(x.type(), dims);
}

// For the opcodes whose result is not decided by their operands alone.
ShapeOr InferFromDeclared(const HloOp& op) {
  XL_REQUIRE(op.shape.is_array(), "an array as the result, found ", op.shape);
  if (op.opcode == kIota) {
    XL_RETURN_IF_ERROR(CheckOneDimension(op, op.shape));
    return op.shape;
  }
  const Shape& x = OperandShape(op, 0);
  switch (op.opcode) {
    case kBroadcast:
      return InferBroadcast(op, x);
    case kBitcastConvert:
      return InferBitcastConvert(op, x);
    case kBitcast:
      XL_RETURN_IF_ERROR(CheckReinterpretable(x, op.shape));
      XL_REQUIRE(x.element_count() * BitWidth(x.type()) ==
                     op.shape.element_count() * BitWidth(op.shape.type()),
                 "a result with as many bytes as ", x, ", found ", op.shape);
      return op.shape;
    case kReshape:
      XL_REQUIRE(x.element_count() == op.shape.element_count(),
                 "a result with as many elements as ", x, ", found ", op.shape);
      return op.shape.WithType(x.type());
    default:
      XL_RETURN_IF_ERROR(CheckDynamicWindow(op, 1, x, op.shape.dims()));
      return op.shape.WithType(x.type());
  }
}

}  // namespace

ShapeOr InferDataMovement(const HloOp& op) {
  if (op.operands.empty()) return InferFromDeclared(op);
  const Shape& x = OperandShape(op, 0);
  switch (op.opcode) {
    case kCopy:
      return x;
    case kConcatenate:
      return InferConcatenate(op, x);
    case kDynamicUpdateSlice:
      return InferDynamicUpdateSlice(op, x);
    case kPad:
      return InferPad(op, x);
    case kSlice:
      return InferSlice(op, x);
    case kReverse:
      XL_RETURN_IF_ERROR(CheckDimensions("dimensions", x.rank(), op.dimensions));
      return x;
    case kTranspose:
      XL_REQUIRE(IsPermutation(op.dimensions, x.rank()), "a permutation of the dimensions of ", x,
                 ", found ", op.dimensions);
      return Shape(x.type(), SelectDims(x.dims(), op.dimensions));
    default:
      return InferFromDeclared(op);
  }
}

}  // namespace xla_like
