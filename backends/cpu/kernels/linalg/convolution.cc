// A convolution is a matrix product for each group: its patches, one to a row, times its filters.
// The patches are copied out of the padded input a block at a time.

#include <algorithm>

#include "xla_like/backends/cpu/kernels/copy/padded_copy.h"
#include "xla_like/backends/cpu/kernels/linalg/gemm.h"
#include "xla_like/backends/cpu/kernels/linalg/linalg.h"
#include "xla_like/backends/cpu/kernels/linalg/staging.h"
#include "xla_like/backends/cpu/kernels/tile/tile_walk.h"

namespace xla_like::kernels {
namespace {

constexpr int64_t kBlockBytes = 256 << 10;
constexpr int64_t kMinBlockRows = 96;

// An array with its dimensions in `order`, after a new first one for the groups. They divide the
// dimension `divided`.
struct Grouped {
  Grouped(const Shape& shape, const Dims& order, int64_t divided, int64_t groups) {
    const Dims strides = RowMajorStrides(shape.dims());
    const int64_t share = shape.dim(divided) / groups;
    dims = JoinDims({groups}, SelectDims(shape.WithDim(divided, share).dims(), order));
    view = {shape.type(), JoinDims({share * strides[divided]}, SelectDims(strides, order))};
  }

  Dims dims;
  ArrayView view;
};

class ConvolutionKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& instruction) {
    const Convolution& numbers = instruction.convolution();
    type_ = AccumulationType(instruction);
    groups_ = numbers.feature_group_count * numbers.batch_group_count;
    const Grouped input(
        instruction.operand(0)->shape(),
        JoinDims(JoinDims({numbers.input_batch}, numbers.input_spatial), {numbers.input_feature}),
        numbers.batch_group_count > 1 ? numbers.input_batch : numbers.input_feature, groups_);
    const Grouped filters(instruction.operand(1)->shape(),
                          JoinDims(numbers.kernel_spatial,
                                   {numbers.kernel_input_feature, numbers.kernel_output_feature}),
                          numbers.kernel_output_feature, groups_);
    const Grouped output(instruction.shape(),
                         JoinDims(JoinDims({numbers.output_batch}, numbers.output_spatial),
                                  {numbers.output_feature}),
                         numbers.output_feature, groups_);
    XL_RETURN_IF_ERROR(PlanInput(input, numbers.window));
    XL_RETURN_IF_ERROR(PlanFilters(filters, numbers.window));
    PlanBlocks(output.dims, numbers.window);
    sums_ = ReserveScratch(Product(output.dims) * ByteWidth(type_));
    XL_ASSIGN_OR_RETURN(
        finish_,
        Staging::Converting(output.dims, {type_, RowMajorStrides(output.dims)}, output.view));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    static constexpr std::byte kZero[16] = {};
    std::byte* scratch = arguments.scratch;
    const std::byte* input = arguments.operands[0];
    if (convert_) {
      convert_->Run(input, scratch + converted_, arguments.workers);
      input = scratch + converted_;
    }
    pad_->Run(input, kZero, scratch + padded_, arguments.workers);
    stage_filters_.Run(arguments.operands[1], scratch + filters_, arguments.workers);
    for (int64_t group = 0; group < groups_; ++group) {
      blocks_.ForEach(0, blocks_.size(), [&](const TileWalk::Tile& tile) {
        const Block& block = block_kinds_[tile.kind];
        block.copy.Run(scratch + padded_ + group * padded_per_group_ + tile.offset,
                       scratch + patches_, arguments.workers);
        block.gemm.Run(scratch + patches_, scratch + filters_ + group * filters_per_group_,
                       scratch + sums_ + (group * rows_per_group_ + tile.first) * row_bytes_,
                       arguments.workers);
      });
    }
    finish_.Run(scratch + sums_, arguments.results[0], arguments.workers);
  }

 private:
  struct Block {
    StridedCopy copy;
    Gemm gemm;
  };

  absl::Status PlanInput(const Grouped& input, const Window& window) {
    Dims strides = input.view.strides;
    if (input.view.type != type_) {
      strides = RowMajorStrides(input.dims);
      XL_ASSIGN_OR_RETURN(convert_, Staging::Converting(input.dims, input.view, {type_, strides}));
      converted_ = ReserveScratch(Product(input.dims) * ByteWidth(type_));
    }
    for (int64_t& stride : strides) stride *= ByteWidth(type_);
    Padding padding = PaddingOf(window);
    padding.insert(padding.begin(), 2, {});
    padding.emplace_back();
    XL_RETURN_IF_ERROR(CheckPaddedSize(input.dims, padding));
    pad_ = std::make_unique<PaddedCopy>(ByteWidth(type_), input.dims, strides, padding);
    padded_dims_ = pad_->padded_dims();
    padded_ = ReserveScratch(Product(padded_dims_) * ByteWidth(type_));
    return absl::OkStatus();
  }

  absl::Status PlanFilters(Grouped filters, const Window& window) {
    for (size_t i = 0; i < window.size(); ++i) {
      if (!window[i].reversal) continue;
      int64_t& stride = filters.view.strides[i + 1];
      filters.view.offset += (window[i].size - 1) * stride;
      stride = -stride;
    }
    XL_ASSIGN_OR_RETURN(stage_filters_, Staging::ToRightOperand(filters.dims, filters.view, type_,
                                                                filters.dims.back()));
    filters_ = ReserveScratch(Product(filters.dims) * ByteWidth(type_) * RealsPerElement(type_));
    return absl::OkStatus();
  }

  // `output` is the group, the batch, the spatial dimensions and the features.
  void PlanBlocks(const Dims& output, const Window& window) {
    const int64_t width = ByteWidth(type_);
    const Dims padded_strides = ByteStrides(padded_dims_, width);
    const Dims rows(output.begin() + 1, output.end() - 1);
    Dims row_strides = {padded_strides[1]}, patch, patch_strides;
    for (size_t i = 0; i < window.size(); ++i) {
      row_strides.push_back(rows[i + 1] > 1 ? padded_strides[i + 2] * window[i].stride : 0);
      patch.push_back(window[i].size);
      patch_strides.push_back(patch[i] > 1 ? padded_strides[i + 2] * window[i].window_dilation : 0);
    }
    patch.push_back(padded_dims_.back());
    patch_strides.push_back(width);

    const int64_t max_rows = std::max(kMinBlockRows, kBlockBytes / (Product(patch) * width));
    blocks_ = TileWalk(rows, row_strides, max_rows);
    const int64_t depth = Product(patch) * RealsPerElement(type_);
    const int64_t columns = output.back() * RealsPerElement(type_);
    for (const Dims& tile : blocks_.kinds()) {
      const Dims dims = JoinDims(tile, patch);
      block_kinds_.push_back(
          {StridedCopy(width, dims, JoinDims(blocks_.strides(), patch_strides),
                       ByteStrides(dims, width)),
           Gemm(LaneTypeOf(type_),
                {Product(tile), columns, depth, {depth, 1}, {columns, 1}, columns})});
    }
    patches_ = ReserveScratch(Product(blocks_.kinds()[0]) * Product(patch) * width);
    padded_per_group_ = padded_strides[0];
    filters_per_group_ = depth * columns * ByteWidth(LaneTypeOf(type_));
    rows_per_group_ = Product(rows);
    row_bytes_ = output.back() * width;
  }

  ElementType type_ = ElementType::kF32;
  int64_t groups_ = 1;
  std::optional<Staging> convert_;
  std::unique_ptr<PaddedCopy> pad_;
  Dims padded_dims_;
  Staging stage_filters_, finish_;
  TileWalk blocks_;
  std::vector<Block> block_kinds_;
  int64_t padded_per_group_ = 0, filters_per_group_ = 0;  // In bytes.
  int64_t rows_per_group_ = 0, row_bytes_ = 0;            // Of the sums.
  int64_t converted_ = 0, padded_ = 0, filters_ = 0, patches_ = 0, sums_ = 0;
};

}  // namespace

KernelOr CompileConvolution(const HloInstruction& convolution) {
  if (SuitsDirectConvolution(convolution)) return CompileDirectConvolution(convolution);
  return MakeKernel<ConvolutionKernel>(convolution);
}

}  // namespace xla_like::kernels
