#include <algorithm>

#include "xla_like/hlo/inference/rules.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// Any type may be declared for a product. Where none is, it is the operands'.
ElementType ProductType(const HloOp& op) {
  return op.shape.is_array() ? op.shape.type() : OperandShape(op, 0).type();
}

ShapeOr InferDot(const HloOp& op, const Shape& lhs, const Shape& rhs) {
  const auto& d = op.attributes.As<DotDimensions>();
  XL_RETURN_IF_ERROR(CheckDimensions("the left batch and contracting dimensions", lhs.rank(),
                                     d.lhs_batch, d.lhs_contracting));
  XL_RETURN_IF_ERROR(CheckDimensions("the right batch and contracting dimensions", rhs.rank(),
                                     d.rhs_batch, d.rhs_contracting));
  Dims dims = SelectDims(lhs.dims(), d.lhs_batch);
  XL_REQUIRE(dims == SelectDims(rhs.dims(), d.rhs_batch), "batch dimensions of equal sizes, found ",
             d.lhs_batch, " of ", lhs, " and ", d.rhs_batch, " of ", rhs);
  XL_REQUIRE(SelectDims(lhs.dims(), d.lhs_contracting) == SelectDims(rhs.dims(), d.rhs_contracting),
             "contracting dimensions of equal sizes, found ", d.lhs_contracting, " of ", lhs,
             " and ", d.rhs_contracting, " of ", rhs);
  for (int64_t i : OtherDims(lhs.rank(), d.lhs_batch, d.lhs_contracting))
    dims.push_back(lhs.dim(i));
  for (int64_t i : OtherDims(rhs.rank(), d.rhs_batch, d.rhs_contracting))
    dims.push_back(rhs.dim(i));
  return Shape(ProductType(op), dims);
}

absl::Status CheckLabels(int64_t rank, int64_t first, int64_t second, Dims labels) {
  labels.insert(labels.end(), {first, second});
  XL_REQUIRE(IsPermutation(labels, rank), "dim_labels for ", rank,
             " dimensions in both operands and the result, found ", std::ssize(labels));
  return absl::OkStatus();
}

absl::Status CheckGroupCounts(const Convolution& c, const Shape& input, const Shape& kernel) {
  const int64_t features = c.feature_group_count;
  const int64_t batches = c.batch_group_count;
  XL_REQUIRE(std::min(features, batches) == 1 && IsModest(features * batches),
             "positive group counts of which one is 1, found ", features, " and ", batches);
  XL_REQUIRE(input.dim(c.input_feature) % features == 0 &&
                 input.dim(c.input_feature) / features == kernel.dim(c.kernel_input_feature),
             features, " groups of the kernel's ", kernel.dim(c.kernel_input_feature),
             " input features, found ", input.dim(c.input_feature), " features");
  XL_REQUIRE(kernel.dim(c.kernel_output_feature) % (features * batches) == 0,
             "output features that divide into ", features * batches, " groups, found ", kernel);
  XL_REQUIRE(input.dim(c.input_batch) % batches == 0, "a batch that divides into ", batches,
             " groups, found ", input);
  return absl::OkStatus();
}

ShapeOr InferConvolution(const HloOp& op, const Shape& input, const Shape& kernel) {
  const auto& c = op.attributes.As<Convolution>();
  const int rank = input.rank();
  XL_REQUIRE(kernel.rank() == rank, "operands of one rank, found ", input, " and ", kernel);
  XL_RETURN_IF_ERROR(CheckLabels(rank, c.input_batch, c.input_feature, c.input_spatial));
  XL_RETURN_IF_ERROR(
      CheckLabels(rank, c.kernel_input_feature, c.kernel_output_feature, c.kernel_spatial));
  XL_RETURN_IF_ERROR(CheckLabels(rank, c.output_batch, c.output_feature, c.output_spatial));
  XL_RETURN_IF_ERROR(CheckGroupCounts(c, input, kernel));
  XL_ASSIGN_OR_RETURN(const Dims places,
                      WindowPlaces(c.window, SelectDims(input.dims(), c.input_spatial)));
  Dims dims(rank);
  dims[c.output_batch] = input.dim(c.input_batch) / c.batch_group_count;
  dims[c.output_feature] = kernel.dim(c.kernel_output_feature);
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    XL_REQUIRE(c.window[i].size == kernel.dim(c.kernel_spatial[i]), "a window of the size of ",
               kernel, ", found ", c.window[i].size, " in spatial dimension ", i);
    dims[c.output_spatial[i]] = places[i];
  }
  return Shape(ProductType(op), dims);
}

ShapeOr InferFft(const HloOp& op, const Shape& x) {
  const auto& [type, length] = op.attributes.As<Fft>();
  const int64_t count = std::ssize(length);
  XL_REQUIRE(count >= 1 && count <= 3 && count <= x.rank() && length.back() >= 0,
             "an fft_length for 1 to 3 dimensions of ", x, ", found ", length);
  const int64_t half = length.back() == 0 ? 0 : length.back() / 2 + 1;
  Dims wanted = length;
  if (type == FftType::kIrfft) wanted.back() = half;
  XL_REQUIRE(DimSpan(x.dims()).last(count) == DimSpan(wanted), "an operand that ends in ", wanted,
             ", found ", x);
  if (type == FftType::kRfft) {
    XL_REQUIRE(IsFloat(x.type()) && !IsNarrowFloat(x.type()), "f32 or f64, found ", x);
    return x.WithDim(x.rank() - 1, half)
        .WithType(x.type() == ElementType::kF32 ? ElementType::kC64 : ElementType::kC128);
  }
  XL_REQUIRE(IsComplex(x.type()), "a complex operand, found ", x);
  if (type != FftType::kIrfft) return x;
  return x.WithDim(x.rank() - 1, length.back()).WithType(RealType(x.type()));
}

absl::Status CheckSquare(const Shape& a) {
  XL_REQUIRE(
      a.rank() >= 2 && a.dim(a.rank() - 1) == a.dim(a.rank() - 2) && IsFloat(RealType(a.type())),
      "square matrices of a floating-point or complex type, found ", a);
  return absl::OkStatus();
}

ShapeOr InferTriangularSolve(const HloOp& op, const Shape& a, const Shape& b) {
  XL_RETURN_IF_ERROR(CheckSquare(a));
  const int free_dim = a.rank() - (op.attributes.As<Triangular>().left_side ? 1 : 2);
  XL_REQUIRE(b.rank() == a.rank() && b.WithDim(free_dim, a.dim(free_dim)) == a,
             "operands that differ only in dimension ", free_dim, ", found ", a, " and ", b);
  return b;
}

}  // namespace

ShapeOr InferLinearAlgebra(const HloOp& op) {
  const Shape& x = OperandShape(op, 0);
  switch (op.opcode) {
    case kDot:
      return InferDot(op, x, OperandShape(op, 1));
    case kConvolution:
      return InferConvolution(op, x, OperandShape(op, 1));
    case kTriangularSolve:
      return InferTriangularSolve(op, x, OperandShape(op, 1));
    case kFft:
      return InferFft(op, x);
    default:
      XL_RETURN_IF_ERROR(CheckSquare(x));
      return x;
  }
}

}  // namespace xla_like
