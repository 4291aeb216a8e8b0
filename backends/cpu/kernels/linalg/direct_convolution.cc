// A convolution as an elementwise loop over the output, with a term for each element of a filter.
// That suits depthwise convolutions, and the filtering of signals and images.

#include <memory>

#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/backends/common/patterns.h"
#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/copy/padded_copy.h"
#include "xla_like/backends/cpu/kernels/linalg/linalg.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {
namespace {

constexpr int64_t kMaxOutputsPerGroup = 3;
// This bounds the loop's registers, and the time to compile it.
constexpr int64_t kMaxTerms = 128;

// The graph's operands.
constexpr int32_t kPadded = 0, kFilters = 1;

class DirectConvolutionKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& convolution) {
    const Convolution& numbers = convolution.convolution();
    const Shape& input = convolution.operand(0)->shape();
    const Padding spatial = PaddingOf(numbers.window);
    Padding padding(input.rank());
    for (size_t i = 0; i < spatial.size(); ++i) padding[numbers.input_spatial[i]] = spatial[i];
    XL_RETURN_IF_ERROR(CheckPaddedSize(input.dims(), padding));
    pad_ = std::make_unique<PaddedCopy>(ByteWidth(input.type()), input.dims(), ByteStrides(input),
                                        padding);
    const Shape padded(input.type(), pad_->padded_dims());
    ReserveScratch(padded.byte_size());
    XL_ASSIGN_OR_RETURN(program_, Program::Compile(Emit(convolution, padded)));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    static constexpr std::byte kZero[16] = {};
    pad_->Run(arguments.operands[0], kZero, arguments.scratch, arguments.workers);
    const std::byte* operands[] = {arguments.scratch, arguments.operands[1]};
    program_.Run({operands, arguments.results, nullptr, arguments.workers});
  }

 private:
  // The box is the output's, with the features split into groups and the outputs of each.
  static Graph Emit(const HloInstruction& convolution, const Shape& padded) {
    const Convolution& numbers = convolution.convolution();
    const Shape& filters = convolution.operand(1)->shape();
    const Shape& output = convolution.shape();
    const Dims input_strides = ByteStrides(padded), filter_strides = ByteStrides(filters);
    const int64_t group = numbers.output_feature;
    const auto loop_of = [=](int64_t dimension) { return dimension + (dimension > group ? 1 : 0); };
    Dims box = output.dims();
    box[group] /= numbers.feature_group_count;
    box.insert(box.begin() + group, numbers.feature_group_count);

    Access x = {kPadded, 0, Dims(box.size(), 0)}, w = {kFilters, 0, Dims(box.size(), 0)};
    Dims terms = {filters.dim(numbers.kernel_input_feature)};
    Dims x_steps = {input_strides[numbers.input_feature]};
    Dims w_steps = {filter_strides[numbers.kernel_input_feature]};
    x.strides[loop_of(numbers.output_batch)] = input_strides[numbers.input_batch];
    x.strides[group] = terms[0] * x_steps[0];
    w.strides[group + 1] = filter_strides[numbers.kernel_output_feature];
    w.strides[group] = box[group + 1] * w.strides[group + 1];
    for (size_t i = 0; i < numbers.window.size(); ++i) {
      const WindowDimension& dim = numbers.window[i];
      const int64_t loop = loop_of(numbers.output_spatial[i]);
      const int64_t x_stride = input_strides[numbers.input_spatial[i]];
      const int64_t w_stride = filter_strides[numbers.kernel_spatial[i]];
      x.strides[loop] = box[loop] > 1 ? x_stride * dim.stride : 0;
      terms.push_back(dim.size);
      x_steps.push_back(dim.size > 1 ? x_stride * dim.window_dilation : 0);
      w_steps.push_back(dim.reversal ? -w_stride : w_stride);
      if (dim.reversal) w.offset += (dim.size - 1) * w_stride;
    }

    Graph graph(box);
    const ElementType type = AccumulationType(convolution);
    const auto load = [&](ElementType of, Access access, int64_t offset) {
      access.offset += offset;
      return ConvertElement(LoadElement(graph, of, std::move(access)), type).real;
    };
    Expression sum = Expression{&graph, kNoNode, type}.Number(0);
    IndexWalk<2>(terms, {x_steps, w_steps}).ForEach([&](const IndexWalk<2>::Offsets& at) {
      const Expression factor = load(filters.type(), w, at[1]);
      sum = load(padded.type(), x, at[0]) * factor + sum;
    });
    StoreElement(ConvertElement(MakeElement(type, sum), output.type()),
                 {.strides = ByteStrides(box, ByteWidth(output.type()))});
    return graph;
  }

  std::unique_ptr<PaddedCopy> pad_;
  Program program_;
};

}  // namespace

bool SuitsDirectConvolution(const HloInstruction& convolution) {
  const Convolution& numbers = convolution.convolution();
  const Shape& filters = convolution.operand(1)->shape();
  const int64_t outputs = filters.dim(numbers.kernel_output_feature);
  return numbers.batch_group_count == 1 && !IsComplex(AccumulationType(convolution)) &&
         outputs <= kMaxOutputsPerGroup * numbers.feature_group_count &&
         filters.element_count() <= kMaxTerms * outputs;
}

KernelOr CompileDirectConvolution(const HloInstruction& convolution) {
  return MakeKernel<DirectConvolutionKernel>(convolution);
}

}  // namespace xla_like::kernels
