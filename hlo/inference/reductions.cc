// The operations that apply a computation of scalars, and topk.

#include "xla_like/hlo/inference/rules.h"

namespace xla_like {
namespace {

using enum HloOpcode;

absl::StatusOr<Dims> ReducedDims(const HloOp& op, const Shape& x) {
  if (op.opcode == kReduceWindow) return WindowPlaces(op.attributes.As<Window>(), x.dims());
  XL_RETURN_IF_ERROR(CheckDimensions("dimensions", x.rank(), op.dimensions));
  return SelectDims(x.dims(), OtherDims(x.rank(), op.dimensions));
}

absl::Status CheckInitialValue(const Shape& array, const Shape& initial) {
  XL_REQUIRE(initial == Shape::Scalar(array.type()), "a scalar initial value with the type of ",
             array, ", found ", initial);
  return absl::OkStatus();
}

ShapeOr InferReduce(const HloOp& op, absl::Span<const Shape> shapes) {
  XL_REQUIRE(shapes.size() % 2 == 0, "arrays and as many initial values, found ",
             std::ssize(shapes), " operands");
  const auto arrays = shapes.first(shapes.size() / 2);
  XL_RETURN_IF_ERROR(CheckSameDims(arrays));
  XL_ASSIGN_OR_RETURN(const Dims dims, ReducedDims(op, arrays[0]));
  std::vector<Shape> results;
  for (size_t i = 0; i < arrays.size(); ++i) {
    XL_RETURN_IF_ERROR(CheckInitialValue(arrays[i], shapes[arrays.size() + i]));
    results.emplace_back(arrays[i].type(), dims);
  }
  XL_RETURN_IF_ERROR(CheckReducer(op, 0, arrays));
  return OneOrTuple(std::move(results));
}

// `op.called[0]` takes two scalars for each array, and gives a pred.
absl::Status CheckComparator(const HloOp& op, absl::Span<const Shape> arrays) {
  std::vector<Shape> scalars;
  for (const Shape& array : arrays) scalars.insert(scalars.end(), 2, Shape::Scalar(array.type()));
  return CheckCallee(op, 0, scalars, Shape::Scalar(ElementType::kPred));
}

ShapeOr InferSelectAndScatter(const HloOp& op, const Shape& x) {
  XL_ASSIGN_OR_RETURN(const Dims places, WindowPlaces(op.attributes.As<Window>(), x.dims()));
  const Shape source(x.type(), places);
  XL_REQUIRE(OperandShape(op, 1) == source, "the source ", source, ", found ", OperandShape(op, 1));
  XL_RETURN_IF_ERROR(CheckInitialValue(x, OperandShape(op, 2)));
  XL_RETURN_IF_ERROR(CheckComparator(op, {x}));
  XL_RETURN_IF_ERROR(CheckReducer(op, 1, {x}));
  return x;
}

ShapeOr InferMap(const HloOp& op, absl::Span<const Shape> arrays) {
  XL_RETURN_IF_ERROR(CheckSameDims(arrays));
  XL_REQUIRE(op.called.size() == 1, "one computation to apply, found ", std::ssize(op.called));
  std::vector<Shape> scalars;
  for (const Shape& array : arrays) scalars.push_back(Shape::Scalar(array.type()));
  const ElementType type = op.called[0]->root()->shape().type();
  XL_RETURN_IF_ERROR(CheckCallee(op, 0, scalars, Shape::Scalar(type)));
  return arrays[0].WithType(type);
}

ShapeOr InferTopK(const HloOp& op, const Shape& x) {
  const int64_t k = op.attributes.As<TopK>().k;
  XL_REQUIRE(x.rank() > 0 && k >= 0 && k <= x.dims().back() && !IsComplex(x.type()),
             "real rows of at least k = ", k, " elements, found ", x);
  const Shape values = x.WithDim(x.rank() - 1, k);
  return Shape::Tuple({values, values.WithType(ElementType::kS32)});
}

}  // namespace

ShapeOr InferReduction(const HloOp& op) {
  const std::vector<Shape> shapes = OperandShapes(op);
  switch (op.opcode) {
    case kMap:
      return InferMap(op, shapes);
    case kSelectAndScatter:
      return InferSelectAndScatter(op, shapes[0]);
    case kTopK:
      return InferTopK(op, shapes[0]);
    case kSort:
      XL_RETURN_IF_ERROR(CheckSameDims(shapes));
      XL_RETURN_IF_ERROR(CheckOneDimension(op, shapes[0]));
      XL_RETURN_IF_ERROR(CheckComparator(op, shapes));
      return OneOrTuple(shapes);
    default:
      return InferReduce(op, shapes);
  }
}

}  // namespace xla_like
