// Map, and reduce with any reducer.

#include <algorithm>
#include <cmath>

#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"

namespace xla_like::kernels {
namespace {

class MapKernel : public Kernel {
 public:
  absl::Status Compile(const HloInstruction& map, const Device& device) {
    count_ = map.shape().element_count();
    XL_ASSIGN_OR_RETURN(function_, ScalarFunction::Compile(*map.to_apply(), device));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    function_.Apply(arguments.operands, arguments.results, count_);
  }

 private:
  ScalarFunction function_;
  int64_t count_ = 0;
};

// The inputs are arranged in rows, each with one element for every result, and are folded row after
// row. If that makes for short rows, runs of consecutive rows are first folded side by side. Either
// way the elements keep their order, so the reducer need not commute.
class ReduceKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& reduce, const Device& device) {
    XL_ASSIGN_OR_RETURN(reducer_, ScalarFunction::Compile(*reduce.to_apply(), device));
    set_ = ArraySet(reduce.shape());
    const Shape& input = reduce.operand(0)->shape();
    const Dims kept = OtherDims(input.rank(), reduce.dimensions());
    const Dims reduced = OtherDims(input.rank(), kept);
    width_ = Product(SelectDims(input.dims(), kept));
    rows_ = Product(SelectDims(input.dims(), reduced));
    fill_ = set_.PlanFill(width_);

    const Dims order = JoinDims(reduced, kept);
    if (width_ > 1 && !std::is_sorted(order.begin(), order.end())) {
      arrange_ = set_.PlanTranspose(input.dims(), order);
      arranged_ = ReserveScratch(set_.BlockBytes(rows_ * width_));
    }
    if (width_ < kLongRow && rows_ > kFewRows) {
      runs_ = std::min(4 * kLongRow / width_, static_cast<int64_t>(std::sqrt(rows_)));
      interleave_ = set_.PlanTranspose({runs_, rows_ / runs_, width_}, {1, 0, 2});
      interleaved_ = ReserveScratch(set_.BlockBytes(rows_ * width_));
    }
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    const Arrays results(arguments.results);
    set_.Copy(fill_, arguments.operands + set_.size(), results);
    Arrays rows(arguments.operands);
    if (!arrange_.empty()) {
      rows = Arrays(arguments.scratch + arranged_, rows_ * width_);
      set_.Copy(arrange_, arguments.operands, rows, arguments.workers);
    }
    int64_t done = 0;
    if (runs_ > 0) {
      const Arrays runs(arguments.scratch + interleaved_, rows_ * width_);
      set_.Copy(interleave_, rows, runs, arguments.workers);
      FoldRows(runs, runs + runs_ * width_, rows_ / runs_ - 1, runs_ * width_, nullptr);
      FoldRows(results, runs, runs_, width_, nullptr);
      done = rows_ / runs_ * runs_;
    }
    FoldRows(results, rows + done * width_, rows_ - done, width_, arguments.workers);
  }

 private:
  static constexpr int64_t kLongRow = 64;
  static constexpr int64_t kFewRows = 32;

  void FoldRows(const Arrays& total, const Arrays& rows, int64_t count, int64_t width,
                Workers* workers) const {
    ParallelFor(workers, width, 4 * count, [&](int64_t begin, int64_t end) {
      for (; begin < end; begin += kMaxTileElements) {
        const int64_t columns = std::min(kMaxTileElements, end - begin);
        for (int64_t row = 0; row < count; ++row) {
          set_.Combine(reducer_, total + begin, rows + (row * width + begin), total + begin,
                       columns);
        }
      }
    });
  }

  ScalarFunction reducer_;
  ArraySet set_;
  int64_t rows_ = 0, width_ = 0, runs_ = 0;
  ArraySet::Copies fill_, arrange_, interleave_;
  int64_t arranged_ = 0, interleaved_ = 0;
};

}  // namespace

KernelOr CompileMap(const HloInstruction& map, const Device& device) {
  return MakeKernel<MapKernel>(map, device);
}

KernelOr CompileReduce(const HloInstruction& reduce, const Device& device) {
  return MakeKernel<ReduceKernel>(reduce, device);
}

}  // namespace xla_like::kernels
