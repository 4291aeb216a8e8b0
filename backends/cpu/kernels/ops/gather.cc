#include <cstring>

#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"
#include "xla_like/backends/cpu/kernels/ops/window_pairs.h"

namespace xla_like::kernels {
namespace {

class GatherKernel : public Kernel {
 public:
  absl::Status Compile(const HloInstruction& gather) {
    const Shape& operand = gather.operand(0)->shape();
    pairs_ = WindowPairs(gather.indexing(), operand, gather.operand(1)->shape(), gather.shape());
    width_ = ByteWidth(operand.type());
    work_per_window_ = 4 + Product(pairs_.dims) * width_ / 4;
    copy_ =
        ArraySet(operand).PlanCopy(pairs_.dims, pairs_.operand_strides, pairs_.other_strides)[0];
    if (operand.element_count() == 0) zeroed_bytes_ = gather.shape().byte_size();
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    if (zeroed_bytes_ > 0) {
      std::memset(arguments.results[0], 0, zeroed_bytes_);
      return;
    }
    ParallelFor(arguments.workers, pairs_.size(), work_per_window_,
                [&](int64_t begin, int64_t end) {
                  pairs_.ForEachRow(arguments.operands[1], begin, end, [&](const WindowRow& row) {
                    Read(row, arguments.operands[0], arguments.results[0]);
                  });
                });
  }

 private:
  void Read(const WindowRow& row, const std::byte* operand, std::byte* result) const {
    if (pairs_.runs.size() == 1) return ReadWindows(row, width_, pairs_.run, operand, result);
    for (int64_t i = 0; i < row.count; ++i) {
      copy_.Run(operand + row.start(i) * width_, result + row.other(i) * width_);
    }
  }

  WindowPairs pairs_;
  StridedCopy copy_;
  int64_t width_ = 0, work_per_window_ = 0;
  int64_t zeroed_bytes_ = 0;  // All of the result, if there is nothing to read.
};

}  // namespace

KernelOr CompileGather(const HloInstruction& gather) { return MakeKernel<GatherKernel>(gather); }

}  // namespace xla_like::kernels
