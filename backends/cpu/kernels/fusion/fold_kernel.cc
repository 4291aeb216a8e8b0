#include "xla_like/backends/cpu/kernels/fusion/fold_kernel.h"

#include <algorithm>

#include "xla_like/backends/common/elemental/elementwise.h"
#include "xla_like/backends/common/fusion/fusion_emitter.h"
#include "xla_like/backends/cpu/kernels/fusion/tile_fold.h"

namespace xla_like::kernels {
namespace {

// The loops run over the kept dimensions and then the reduced ones if the input's rows are reduced,
// and otherwise the other way round.
struct LoopOrder {
  explicit LoopOrder(const HloInstruction& reduce) {
    const Shape& input = reduce.operand(0)->shape();
    kept = OtherDims(input.rank(), reduce.dimensions());
    reduced = OtherDims(input.rank(), kept);
    int64_t innermost = input.rank() - 1;
    while (innermost >= 0 && input.dim(innermost) == 1) --innermost;
    along_rows = std::find(kept.begin(), kept.end(), innermost) == kept.end();
    order = along_rows ? kept : reduced;
    order.insert(order.end(), inner().begin(), inner().end());
    loop_of = InversePermutation(order);
  }

  const Dims& inner() const { return along_rows ? reduced : kept; }
  // Of values by loop, those for some dimensions of the input.
  Dims Pick(DimSpan by_loop, DimSpan dimensions) const {
    return SelectDims(by_loop, SelectDims(loop_of, dimensions));
  }

  Dims kept, reduced;
  bool along_rows;
  Dims order, loop_of;
};

class FoldKernel : public Kernel {
 public:
  absl::Status Compile(const HloInstruction& instruction) {
    const Instructions roots = KernelRoots(instruction);
    const HloInstruction& reduce = *roots[0];
    const Dims& dims = reduce.operand(0)->shape().dims();
    const ElementType type = reduce.shape().type();
    const LoopOrder loops(reduce);
    FusionEmitter emitter(instruction);
    ProgramOptions options;
    Access results;

    const auto emit = [&](const Box& box) {
      const IndexMap by_loop = box.Points();
      IndexMap points, result_index;
      for (const int64_t loop : loops.loop_of) points.push_back(by_loop[loop]);
      for (const int64_t dimension : loops.kept) result_index.push_back(points[dimension]);
      results = AccessAt(result_index, RowMajorStrides(reduce.shape().dims()), 0, dims.size());
      emitter.StoreOtherRoots(roots, dims, points);
      options = {
          .reduced = emitter.EvaluateOperand(reduce, 0, points).real.To(LaneTypeOf(type)).node,
          .initial = emitter.EvaluateOperand(reduce, 1, {}).real.To(LaneTypeOf(type)).node,
          .result_strides = results.strides};
    };
    const auto finish = [&](const Box& box) -> absl::Status {
      XL_ASSIGN_OR_RETURN(Program program, Program::Compile(emitter.graph(), options));
      const bool continues = loops.Pick(box.starts, loops.reduced) != Dims(loops.reduced.size(), 0);
      const TileFold::Matrix matrix = {Product(loops.Pick(box.sizes, loops.inner())),
                                       loops.along_rows};
      const LaneOp op = AssociativeOp(*reduce.to_apply()).value_or(LaneOp::kAdd);
      parts_.push_back({TileFold(std::move(program), matrix, op, type, continues), results.offset});
      return absl::OkStatus();
    };
    return emitter.ForEachPart({Dims(dims.size(), 0), SelectDims(dims, loops.order)}, emit, finish);
  }

  void Run(const KernelArguments& arguments) const override {
    for (const Part& part : parts_) part.fold.Run(arguments, part.first_result);
  }

  bool MayOverwrite(int operand, int result) const override {
    const auto reads = [=](const Part& part) { return part.fold.program().Reads(operand); };
    const auto shares = [=](const Part& part) {
      return part.fold.program().CanShare(operand, result);
    };
    return std::any_of(parts_.begin(), parts_.end(), reads) &&
           std::all_of(parts_.begin(), parts_.end(), shares);
  }

 private:
  struct Part {
    TileFold fold;
    int64_t first_result;
  };
  std::vector<Part> parts_;
};

}  // namespace

bool IsFold(const HloInstruction& instruction) {
  return instruction.opcode() == HloOpcode::kReduce && instruction.shape().is_array() &&
         instruction.operand(0)->shape().element_count() > 0 &&
         AssociativeOp(*instruction.to_apply()).has_value();
}

bool CanFoldInParts(const HloInstruction& fold) {
  return fold.shape().rank() <= 1 && LaneTypeOf(fold.shape().type()) == fold.shape().type();
}

KernelOr CompileFold(const HloInstruction& instruction) {
  return MakeKernel<FoldKernel>(instruction);
}

}  // namespace xla_like::kernels
