#include "xla_like/backends/cpu/kernels/fusion/loop_kernel.h"

#include <algorithm>

#include "xla_like/backends/common/fusion/fusion_emitter.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {
namespace {

// A program for each part of the box in which concatenates and pads read the same operands.
class LoopKernel : public Kernel {
 public:
  absl::Status Compile(const HloInstruction& instruction) {
    const Instructions roots = KernelRoots(instruction);
    const HloInstruction& root = *roots[0];
    const std::optional<int> updated = UpdatedOperand(instruction);
    if (updated) {
      updated_ = *updated;
      keep_.emplace(1, Dims{root.shape().byte_size()}, Dims{1}, Dims{1});
    }
    const Dims& dims = (updated ? *root.operand(1) : root).shape().dims();
    if (Product(dims) == 0) return absl::OkStatus();
    FusionEmitter emitter(instruction);
    return emitter.ForEachPart(
        {Dims(dims.size(), 0), dims},
        [&](const Box& box) { emitter.StoreRoots(roots, box.Points()); },
        [&](const Box&) -> absl::Status {
          XL_ASSIGN_OR_RETURN(programs_.emplace_back(), Program::Compile(emitter.graph()));
          return absl::OkStatus();
        });
  }

  void Run(const KernelArguments& arguments) const override {
    if (keep_ && arguments.operands[updated_] != arguments.results[0]) {
      keep_->Run(arguments.operands[updated_], arguments.results[0], arguments.workers);
    }
    for (const Program& program : programs_) program.Run(arguments);
  }

  bool MayOverwrite(int operand, int result) const override {
    // Asked about every operand of a long concatenate, this would take quadratic time.
    if (programs_.size() > kMaxPartsInPlace) return false;
    const auto reads = [=](const Program& program) { return program.Reads(operand); };
    const bool is_read = std::any_of(programs_.begin(), programs_.end(), reads);
    if (keep_ ? operand != updated_ : !is_read) return false;
    return std::all_of(programs_.begin(), programs_.end(),
                       [=](const Program& program) { return program.CanShare(operand, result); });
  }

 private:
  static constexpr size_t kMaxPartsInPlace = 256;

  absl::InlinedVector<Program, 1> programs_;
  // Of a dynamic-update-slice: the operand, and the copy of it for when it is not in place.
  int updated_ = -1;
  std::optional<StridedCopy> keep_;
};

}  // namespace

KernelOr CompileLoop(const HloInstruction& instruction) {
  return MakeKernel<LoopKernel>(instruction);
}

}  // namespace xla_like::kernels
