#include "xla_like/backends/cpu/kernels/ops/window_pairs.h"

#include <utility>

namespace xla_like::kernels {

WindowPairs::WindowPairs(const IndexingDimensions& numbers, const Shape& operand,
                         const Shape& indices, const Shape& other)
    : add_component_(FindComponentAdder(indices.type())), index_width_(ByteWidth(indices.type())) {
  const Dims strides = RowMajorStrides(operand.dims());
  const Dims spanned =
      OtherDims(operand.rank(), numbers.collapsed_dims, numbers.operand_batching_dims);
  dims = SelectDims(other.dims(), numbers.window_dims);
  operand_strides = SelectDims(strides, spanned);
  other_strides = SelectDims(RowMajorStrides(other.dims()), numbers.window_dims);

  Dims sizes(operand.rank(), 1);
  for (size_t i = 0; i < spanned.size(); ++i) sizes[spanned[i]] = dims[i];
  const Dims index_strides = JoinDims(RowMajorStrides(indices.dims()), {0});
  for (const int64_t dimension : numbers.index_map) {
    const auto place = static_cast<int64_t>(components_.size());
    components_.push_back({place * index_strides[numbers.index_vector_dim],
                           operand.dim(dimension) - sizes[dimension], strides[dimension]});
  }

  Dims batching_strides(indices.rank(), 0);
  for (size_t i = 0; i < numbers.indices_batching_dims.size(); ++i) {
    batching_strides[numbers.indices_batching_dims[i]] = strides[numbers.operand_batching_dims[i]];
  }
  Dims batch = IotaDims(indices.rank());
  if (numbers.index_vector_dim < indices.rank())
    batch.erase(batch.begin() + numbers.index_vector_dim);
  const Dims other_batch = OtherDims(other.rank(), numbers.window_dims);
  walk_ = IndexWalk<3>(SelectDims(indices.dims(), batch),
                       {SelectDims(index_strides, batch), SelectDims(batching_strides, batch),
                        SelectDims(RowMajorStrides(other.dims()), other_batch)});
  FindRuns();
}

void WindowPairs::FindRuns() {
  Dims outer = dims;
  for (size_t i = outer.size(); i-- > 0;) {
    const bool follows_on = operand_strides[i] == run && other_strides[i] == run;
    if (outer[i] != 1 && !follows_on) break;
    run *= std::exchange(outer[i], 1);
  }
  runs = IndexWalk<2>(outer, {operand_strides, other_strides});
}

void WindowPairs::ForEachRow(const std::byte* indices, int64_t begin, int64_t end,
                             absl::FunctionRef<void(const WindowRow&)> visit) const {
  const IndexWalk<3>::Offsets steps = walk_.row_steps();
  alignas(64) int64_t starts[WindowRow::kCapacity];
  walk_.ForEachRow(begin, end, WindowRow::kCapacity, [&](const auto& first, int64_t count) {
    SpaceEvenly(first[1], steps[1], count, starts);
    for (const IndexComponent& component : components_) {
      add_component_(indices + first[0] * index_width_, steps[0], component, count, starts);
    }
    visit({starts, count, first[2], steps[2]});
  });
}

}  // namespace xla_like::kernels
