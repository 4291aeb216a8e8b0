// A dot is a matrix product for each point of its batch dimensions.

#include <optional>

#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/linalg/gemm.h"
#include "xla_like/backends/cpu/kernels/linalg/linalg.h"
#include "xla_like/backends/cpu/kernels/linalg/staging.h"

namespace xla_like::kernels {
namespace {

// An operand as a batch of real matrices, where it is or else in scratch memory.
struct Matrices {
  int64_t rows = 0, columns = 0;
  MatrixStrides strides = {};
  Dims batch_strides;  // In bytes.
  std::optional<Staging> staging;
  int64_t scratch = 0;
};

class DotKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& dot) {
    const DotDimensions& numbers = dot.dot();
    const Shape& lhs = dot.operand(0)->shape();
    const Shape& rhs = dot.operand(1)->shape();
    type_ = AccumulationType(dot);
    const Dims lhs_free = OtherDims(lhs.rank(), numbers.lhs_batch, numbers.lhs_contracting);
    const Dims rhs_free = OtherDims(rhs.rank(), numbers.rhs_batch, numbers.rhs_contracting);
    XL_ASSIGN_OR_RETURN(a_,
                        Arrange(lhs, numbers.lhs_batch, lhs_free, numbers.lhs_contracting, false));
    XL_ASSIGN_OR_RETURN(b_,
                        Arrange(rhs, numbers.rhs_batch, numbers.rhs_contracting, rhs_free, true));
    gemm_ =
        Gemm(LaneTypeOf(type_), {a_.rows, b_.columns, b_.rows, a_.strides, b_.strides, b_.columns});

    const Dims batch = SelectDims(lhs.dims(), numbers.lhs_batch);
    const int64_t matrix_bytes = a_.rows * b_.columns * ByteWidth(LaneTypeOf(type_));
    batches_ =
        IndexWalk<3>(batch, {a_.batch_strides, b_.batch_strides, ByteStrides(batch, matrix_bytes)});
    if (dot.shape().type() == type_) return absl::OkStatus();
    sums_ = ReserveScratch(batches_.size() * matrix_bytes);
    XL_ASSIGN_OR_RETURN(finish_, Staging::Converting({dot.shape().element_count()}, {type_, {1}},
                                                     {dot.shape().type(), {1}}));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    const std::byte* a = Stage(a_, arguments.operands[0], arguments);
    const std::byte* b = Stage(b_, arguments.operands[1], arguments);
    std::byte* c = finish_ ? arguments.scratch + sums_ : arguments.results[0];
    Workers* workers = arguments.workers;
    const bool shares_batches = workers != nullptr && batches_.size() >= workers->num_threads();
    ParallelFor(shares_batches ? workers : nullptr, batches_.size(), gemm_.work(),
                [&](int64_t begin, int64_t end) {
                  batches_.ForEach(begin, end, [&](const IndexWalk<3>::Offsets& at) {
                    gemm_.Run(a + at[0], b + at[1], c + at[2], shares_batches ? nullptr : workers);
                  });
                });
    if (finish_) finish_->Run(c, arguments.results[0], workers);
  }

 private:
  absl::StatusOr<Matrices> Arrange(const Shape& shape, DimSpan batch, DimSpan rows, DimSpan columns,
                                   bool is_right) {
    Matrices matrices = {Product(SelectDims(shape.dims(), rows)),
                         Product(SelectDims(shape.dims(), columns))};
    const std::optional<int64_t> row = JointStride(shape, rows),
                                 column = JointStride(shape, columns);
    if (shape.type() == type_ && !IsComplex(type_) && row && column && (row == 1 || column == 1)) {
      matrices.strides = {*row, *column};
      matrices.batch_strides = SelectDims(ByteStrides(shape), batch);
      return matrices;
    }
    const Dims order = JoinDims(JoinDims(batch, rows), columns);
    const Dims dims = SelectDims(shape.dims(), order);
    const ArrayView from = {shape.type(), SelectDims(RowMajorStrides(shape.dims()), order)};
    XL_ASSIGN_OR_RETURN(matrices.staging,
                        is_right ? Staging::ToRightOperand(dims, from, type_, matrices.columns)
                                 : Staging::Converting(dims, from, {type_, RowMajorStrides(dims)}));
    matrices.columns *= RealsPerElement(type_);
    if (is_right) matrices.rows *= RealsPerElement(type_);
    matrices.strides = {matrices.columns, 1};
    const Dims batch_dims = SelectDims(shape.dims(), batch);
    const int64_t bytes = matrices.rows * matrices.columns * ByteWidth(LaneTypeOf(type_));
    matrices.batch_strides = ByteStrides(batch_dims, bytes);
    matrices.scratch = ReserveScratch(Product(batch_dims) * bytes);
    return matrices;
  }

  static const std::byte* Stage(const Matrices& matrices, const std::byte* operand,
                                const KernelArguments& arguments) {
    if (!matrices.staging) return operand;
    matrices.staging->Run(operand, arguments.scratch + matrices.scratch, arguments.workers);
    return arguments.scratch + matrices.scratch;
  }

  ElementType type_ = ElementType::kF32;
  Matrices a_, b_;
  Gemm gemm_;
  IndexWalk<3> batches_;
  std::optional<Staging> finish_;
  int64_t sums_ = 0;
};

}  // namespace

KernelOr CompileDot(const HloInstruction& dot) { return MakeKernel<DotKernel>(dot); }

}  // namespace xla_like::kernels
