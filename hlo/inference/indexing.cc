#include <algorithm>

#include "xla_like/hlo/inference/rules.h"

namespace xla_like {
namespace {

// How the dimensions of a gather's result, or of a scatter's updates, come about.
struct Indexing {
  Dims batch_sizes;          // Those of the indices, without the index vector.
  Dims operand_window_dims;  // The operand's dimensions that `window_dims` stand for.
  int64_t rank() const { return std::ssize(batch_sizes) + std::ssize(operand_window_dims); }
};

absl::Status CheckBatching(const IndexingDimensions& d, const Shape& x, const Shape& indices) {
  XL_RETURN_IF_ERROR(
      CheckDimensions("the indices' batching dimensions", indices.rank(), d.indices_batching_dims));
  XL_REQUIRE(std::ranges::count(d.indices_batching_dims, d.index_vector_dim) == 0,
             "batching dimensions other than index_vector_dim, found ", d.indices_batching_dims);
  const Dims operand_sizes = SelectDims(x.dims(), d.operand_batching_dims);
  const Dims indices_sizes = SelectDims(indices.dims(), d.indices_batching_dims);
  XL_REQUIRE(operand_sizes == indices_sizes, "batching dimensions of equal sizes, found ",
             operand_sizes, " and ", indices_sizes);
  return absl::OkStatus();
}

absl::StatusOr<Indexing> Analyze(const IndexingDimensions& d, const Shape& x,
                                 const Shape& indices) {
  XL_REQUIRE(IsInteger(indices.type()), "integer indices, found ", indices);
  XL_REQUIRE(d.index_vector_dim >= 0 && d.index_vector_dim <= indices.rank(),
             "an index_vector_dim from 0 to ", indices.rank(), ", found ", d.index_vector_dim);
  const int64_t length = d.index_vector_dim < indices.rank() ? indices.dim(d.index_vector_dim) : 1;
  XL_REQUIRE(d.index_map.size() == length, "an operand dimension for each of the ", length,
             " parts of an index, found ", d.index_map);
  XL_RETURN_IF_ERROR(CheckDimensions("the indexed and batching dimensions", x.rank(), d.index_map,
                                     d.operand_batching_dims));
  XL_RETURN_IF_ERROR(CheckDimensions("the collapsed and batching dimensions", x.rank(),
                                     d.collapsed_dims, d.operand_batching_dims));
  XL_RETURN_IF_ERROR(CheckBatching(d, x, indices));
  Indexing indexing = {SelectDims(indices.dims(), OtherDims(indices.rank(), {d.index_vector_dim})),
                       OtherDims(x.rank(), d.collapsed_dims, d.operand_batching_dims)};
  XL_REQUIRE(d.window_dims.size() == indexing.operand_window_dims.size() &&
                 std::ranges::is_sorted(d.window_dims),
             std::ssize(indexing.operand_window_dims), " ascending window dimensions, found ",
             d.window_dims);
  XL_RETURN_IF_ERROR(CheckDimensions("the window dimensions", indexing.rank(), d.window_dims));
  return indexing;
}

}  // namespace

ShapeOr InferGather(const HloOp& op) {
  const auto& d = op.attributes.As<IndexingDimensions>();
  const Shape& x = OperandShape(op, 0);
  XL_ASSIGN_OR_RETURN(const Indexing indexing, Analyze(d, x, OperandShape(op, 1)));
  XL_REQUIRE(d.slice_sizes.size() == x.rank(), "slice_sizes for ", x, ", found ", d.slice_sizes);
  for (int i = 0; i < x.rank(); ++i) {
    XL_REQUIRE(d.slice_sizes[i] >= 0 && d.slice_sizes[i] <= x.dim(i), "slice_sizes that fit in ", x,
               ", found ", d.slice_sizes);
  }
  Dims dims(indexing.rank());
  const Dims batch_dims = OtherDims(indexing.rank(), d.window_dims);
  for (size_t i = 0; i < batch_dims.size(); ++i) dims[batch_dims[i]] = indexing.batch_sizes[i];
  for (size_t i = 0; i < d.window_dims.size(); ++i) {
    dims[d.window_dims[i]] = d.slice_sizes[indexing.operand_window_dims[i]];
  }
  const bool is_empty = std::ranges::count(dims, 0) > 0;
  for (int64_t dim : OtherDims(x.rank(), indexing.operand_window_dims)) {
    XL_REQUIRE(d.slice_sizes[dim] == 1 || (d.slice_sizes[dim] == 0 && is_empty),
               "a slice size of 1 in the collapsed or batching dimension ", dim, ", found ",
               d.slice_sizes[dim]);
  }
  return Shape(x.type(), dims);
}

ShapeOr InferScatter(const HloOp& op) {
  const auto& d = op.attributes.As<IndexingDimensions>();
  const std::vector<Shape> shapes = OperandShapes(op);
  const int64_t count = std::ssize(shapes) / 2;
  XL_REQUIRE(count > 0 && shapes.size() % 2 == 1, "arrays, indices and as many updates, found ",
             std::ssize(shapes), " operands");
  const auto arrays = absl::MakeSpan(shapes).first(count);
  const auto updates = absl::MakeSpan(shapes).last(count);
  XL_RETURN_IF_ERROR(CheckSameDims(arrays));
  XL_RETURN_IF_ERROR(CheckSameDims(updates));
  XL_ASSIGN_OR_RETURN(const Indexing indexing, Analyze(d, arrays[0], shapes[count]));
  const Shape& update = updates[0];
  XL_REQUIRE(update.rank() == indexing.rank() &&
                 SelectDims(update.dims(), OtherDims(update.rank(), d.window_dims)) ==
                     indexing.batch_sizes,
             "updates with ", indexing.batch_sizes, " outside the window dimensions ",
             d.window_dims, ", found ", update);
  for (size_t i = 0; i < d.window_dims.size(); ++i) {
    XL_REQUIRE(update.dim(d.window_dims[i]) <= arrays[0].dim(indexing.operand_window_dims[i]),
               "windows that fit in ", arrays[0], ", found the updates ", update);
  }
  for (int64_t i = 0; i < count; ++i) {
    XL_REQUIRE(updates[i].type() == arrays[i].type(), "updates with the type of ", arrays[i],
               ", found ", updates[i]);
  }
  XL_RETURN_IF_ERROR(CheckReducer(op, 0, arrays));
  return OneOrTuple({arrays.begin(), arrays.end()});
}

}  // namespace xla_like
