// The reduce-windows that are cumulative sums or the like.

#include <cstring>

#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"

namespace xla_like::kernels {
namespace {

// Works on rows that have one element of each scan, in the order of the scan.
class ScanKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& reduce, int64_t dimension, const Device& device) {
    XL_ASSIGN_OR_RETURN(reducer_, ScalarFunction::Compile(*reduce.to_apply(), device));
    set_ = ArraySet(reduce.shape());
    const Shape& shape = reduce.operand(0)->shape();
    rows_ = shape.dim(dimension);
    width_ = shape.element_count() / rows_;
    const Dims order = JoinDims({dimension}, OtherDims(shape.rank(), {dimension}));
    const Dims dims = SelectDims(shape.dims(), order);
    Dims strides = SelectDims(RowMajorStrides(shape.dims()), order);
    if (reduce.window()[dimension].padding_low == 0) {
      first_ = (rows_ - 1) * strides[0];
      strides[0] = -strides[0];
    }
    gather_ = set_.PlanCopy(dims, strides, RowMajorStrides(dims));
    scatter_ = set_.PlanCopy(dims, RowMajorStrides(dims), strides);
    fill_ = set_.PlanFill(width_);
    ReserveScratch(set_.BlockBytes(capacity()));
    if (width_ < kLongRow) spare_ = ReserveScratch(set_.BlockBytes(capacity()));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    Arrays rows(arguments.scratch, capacity());
    set_.Copy(fill_, arguments.operands + set_.size(), rows);
    set_.Copy(gather_, Arrays(arguments.operands) + first_, rows + width_, arguments.workers);
    if (width_ >= kLongRow || rows_ <= kLongRow) {
      for (int64_t at = width_; at < capacity(); at += width_) {
        set_.Combine(reducer_, rows + (at - width_), rows + at, rows + at, width_);
      }
    } else {
      rows = ScanByDoubling(rows, Arrays(arguments.scratch + spare_, capacity()));
    }
    set_.Copy(scatter_, rows + width_, Arrays(arguments.results) + first_, arguments.workers);
  }

 private:
  static constexpr int64_t kLongRow = 16;

  // A row of initial values comes first.
  int64_t capacity() const { return (rows_ + 1) * width_; }

  // After each pass, a row holds the fold of twice as many rows up to itself.
  Arrays ScanByDoubling(Arrays rows, Arrays spare) const {
    for (int64_t reach = width_; reach < capacity(); reach *= 2) {
      for (size_t i = 0; i < set_.size(); ++i) {
        std::memcpy(set_.Address(spare, i), set_.Address(rows, i), reach * set_.width(i));
      }
      set_.Combine(reducer_, rows, rows + reach, spare + reach, capacity() - reach);
      std::swap(rows, spare);
    }
    return rows;
  }

  ScalarFunction reducer_;
  ArraySet set_;
  ArraySet::Copies fill_, gather_, scatter_;
  int64_t rows_ = 0, width_ = 0, first_ = 0, spare_ = 0;
};

}  // namespace

KernelOr CompileScan(const HloInstruction& reduce, int64_t dimension, const Device& device) {
  return MakeKernel<ScanKernel>(reduce, dimension, device);
}

}  // namespace xla_like::kernels
