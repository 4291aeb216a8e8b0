#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"
#include "xla_like/backends/cpu/kernels/ops/window_pairs.h"
#include "xla_like/backends/cpu/kernels/ops/window_updater.h"

namespace xla_like::kernels {
namespace {

// Updates are applied in order. A window that is not wholly inside the operand is left out.
class ScatterKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& scatter, const Device& device) {
    set_ = ArraySet(scatter.shape());
    const Shape& operand = scatter.operand(0)->shape();
    const auto count = static_cast<int64_t>(set_.size());
    pairs_ = WindowPairs(scatter.indexing(), operand, scatter.operand(count)->shape(),
                         scatter.operand(count + 1)->shape());
    keep_ = set_.PlanCopy({operand.element_count()}, {1}, {1});
    XL_ASSIGN_OR_RETURN(updater_, WindowUpdater::Compile(*scatter.to_apply(), pairs_.run, device));
    ReserveScratch(updater_.scratch_bytes());
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    const Arrays results(arguments.results);
    const Arrays updates(arguments.operands + set_.size() + 1);
    set_.Copy(keep_, arguments.operands, results, arguments.workers);
    const auto update = [&](const WindowRow& row) {
      if (pairs_.runs.size() == 1) return updater_.Apply(row, updates, results, arguments.scratch);
      for (int64_t i = 0; i < row.count; ++i) {
        pairs_.runs.ForEach([&](const IndexWalk<2>::Offsets& run) {
          updater_.Apply({row.starts + i, 1, row.other(i), 1}, updates + run[1], results + run[0],
                         arguments.scratch);
        });
      }
    };
    pairs_.ForEachRow(arguments.operands[set_.size()], 0, pairs_.size(), update);
  }

  bool MayOverwrite(int operand, int result) const override { return operand == result; }

 private:
  ArraySet set_;
  WindowPairs pairs_;
  ArraySet::Copies keep_;
  WindowUpdater updater_;
};

}  // namespace

KernelOr CompileScatter(const HloInstruction& scatter, const Device& device) {
  return MakeKernel<ScatterKernel>(scatter, device);
}

}  // namespace xla_like::kernels
