// Writes computations from C++, inferring the shapes.

#ifndef XLA_LIKE_HLO_BUILDER_H_
#define XLA_LIKE_HLO_BUILDER_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// Calls never return null. The first error is kept, and status() and Build report it.
class HloBuilder {
 public:
  // Starts a computation. `grid` sizes the collectives whose groups are `{}`.
  HloBuilder(HloModule& module, std::string name, DeviceGrid grid = {});
  // Inserts before an instruction, as passes do.
  explicit HloBuilder(HloInstruction* before, DeviceGrid grid = {});

  const absl::Status& status() const { return status_; }
  absl::StatusOr<HloComputation*> Build(HloInstruction* root);

  // Any operation. `op.shape` is read only for what the operands leave open: the dimensions of a
  // reshape, broadcast, iota or dynamic-slice, the type of a convert, dot or convolution.
  HloInstruction* Op(HloOp op);
  // For an opcode without attributes, such as kAdd.
  HloInstruction* Op(HloOpcode opcode, InstructionSpan operands);

  HloInstruction* Parameter(Shape shape);
  HloInstruction* Constant(Literal literal);
  // An array with `value` everywhere.
  HloInstruction* Splat(const Shape& shape, double value);
  HloInstruction* Iota(Shape shape, int64_t dimension);
  HloInstruction* Compare(ComparisonDirection direction, HloInstruction* a, HloInstruction* b);

  // These return `x` itself where they would change nothing.
  HloInstruction* Convert(HloInstruction* x, ElementType type);
  HloInstruction* Reshape(HloInstruction* x, DimSpan dims);
  HloInstruction* Transpose(HloInstruction* x, DimSpan permutation);
  // Dimension i of `x` becomes dimension `mapping[i]` of the result.
  HloInstruction* Broadcast(HloInstruction* x, DimSpan dims, DimSpan mapping = {});
  HloInstruction* Slice(HloInstruction* x, DimSpan starts, DimSpan limits);

  HloInstruction* DynamicSlice(HloInstruction* x, InstructionSpan starts, DimSpan sizes);
  HloInstruction* Concatenate(InstructionSpan parts, int64_t dimension);
  HloInstruction* Dot(HloInstruction* lhs, HloInstruction* rhs, DotDimensions dimensions);
  HloInstruction* Reduce(HloInstruction* x, HloInstruction* initial, DimSpan dimensions,
                         HloComputation* reducer);
  HloInstruction* Tuple(InstructionSpan elements);
  HloInstruction* GetTupleElement(HloInstruction* tuple, int64_t index);
  HloInstruction* While(HloInstruction* initial, HloComputation* condition, HloComputation* body);

  HloInstruction* AllReduce(HloInstruction* x, HloComputation* reducer, Collective groups = {});
  HloInstruction* AllGather(HloInstruction* x, int64_t dimension, Collective groups = {});
  HloInstruction* ReduceScatter(HloInstruction* x, int64_t dimension, HloComputation* reducer,
                                Collective groups = {});
  HloInstruction* AllToAll(HloInstruction* x, int64_t dimension, Collective groups = {});

  // A new computation that applies a binary `opcode` to two scalars.
  HloComputation* Reducer(HloOpcode opcode, ElementType type);

 private:
  HloComputation* computation_;
  HloInstruction* before_ = nullptr;
  DeviceGrid grid_;
  absl::Status status_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_BUILDER_H_
