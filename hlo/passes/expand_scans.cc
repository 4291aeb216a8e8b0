// A cumulative sum or the like becomes the reduce-window that devices have a linear kernel for.
// Any other scan becomes a loop.

#include "xla_like/core/status.h"
#include "xla_like/hlo/passes/passes.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// The arrays of a scan's result, or of its computation's.
std::vector<Shape> PartsOf(const Shape& shape) {
  if (!shape.is_tuple()) return {shape};
  return {shape.elements().begin(), shape.elements().end()};
}

// The one operation on both parameters that gives the output and the carry, if it may be regrouped.
const HloInstruction* CumulativeStep(const HloInstruction& scan) {
  const HloInstruction& root = *scan.to_apply()->root();
  if (scan.operand_count() != 2 || scan.scan().num_carries != 1 || root.opcode() != kTuple ||
      root.operand_count() != 2 || root.operand(0) != root.operand(1) ||
      scan.to_apply()->instruction_count() != 4) {
    return nullptr;
  }
  const HloInstruction& step = *root.operand(0);
  const bool rounds = IsFloat(RealType(step.shape().type()));
  const bool regroups = !rounds || scan.scan().associativity == Associativity::kAssociative;
  return regroups && step.operand_count() == 2 && step.operand(0) != step.operand(1) ? &step
                                                                                     : nullptr;
}

// A value that may pad the windows any number of times.
std::optional<Literal> PaddingValue(const HloInstruction& step, const HloInstruction& first_carry) {
  const ElementType type = step.shape().type();
  const Literal* splat = SplatValue(first_carry);
  if (type == ElementType::kF8E8M0FNU) return std::nullopt;  // It has no zero.
  switch (step.opcode()) {
    case kAdd:
    case kOr:
    case kXor:
      return Literal::Scalar(type,
                             splat != nullptr && *splat == Literal::Scalar(type, 0) ? 0 : -0.0);
    case kMultiply:
      return Literal::Scalar(type, 1);
    case kAnd:
    case kMaximum:
    case kMinimum:
      return splat != nullptr ? std::optional(*splat) : std::nullopt;
    default:
      return std::nullopt;
  }
}

// Empty unless `scan` is cumulative.
Instructions AsWindows(HloBuilder& builder, const HloInstruction& scan, int64_t steps) {
  const HloInstruction* step = CumulativeStep(scan);
  const std::optional<Literal> padding =
      step != nullptr ? PaddingValue(*step, *scan.operand(1)) : std::nullopt;
  if (!padding) return {};
  const Shape& shape = scan.operand(0)->shape();
  const int64_t dim = scan.dimensions()[0];
  const bool is_reverse = scan.scan().is_reverse;
  Window window(shape.rank());
  window[dim].size = steps;
  (is_reverse ? window[dim].padding_high : window[dim].padding_low) = steps - 1;
  HloInstruction* output = builder.Op({.opcode = kReduceWindow,
                                       .operands = {scan.operand(0), builder.Constant(*padding)},
                                       .called = {builder.Reducer(step->opcode(), shape.type())},
                                       .attributes = window});
  output->InheritFrom(scan);
  if (const Literal* splat = SplatValue(*scan.operand(1)); splat == nullptr || *splat != *padding) {
    const Dims others = OtherDims(shape.rank(), {dim});
    output = builder.Op(step->opcode(),
                        {output, builder.Broadcast(scan.operand(1), shape.dims(), others)});
  }
  Dims starts(shape.rank());
  Dims limits = shape.dims();
  starts[dim] = is_reverse ? 0 : steps - 1;
  limits[dim] = starts[dim] + 1;
  return {output, builder.Reshape(builder.Slice(output, starts, limits), step->shape().dims())};
}

HloInstruction* Index(HloBuilder& builder, int64_t value) {
  return builder.Constant(Literal::Scalar(ElementType::kS64, value));
}

// The loop's state is (step, inputs..., outputs..., carries...).
class Loop {
 public:
  Loop(const HloInstruction& scan, int64_t steps)
      : scan_(scan),
        steps_(steps),
        dim_(scan.dimensions()[0]),
        inputs_(scan.operand_count() - scan.scan().num_carries),
        outputs_(std::ssize(PartsOf(scan.shape())) - scan.scan().num_carries) {}

  absl::StatusOr<Instructions> Build(HloBuilder& builder) const {
    Instructions results;
    for (const Shape& shape : PartsOf(scan_.shape())) {
      const int64_t carry = std::ssize(results) - outputs_;
      results.push_back(carry < 0 ? builder.Splat(shape, 0) : scan_.operand(inputs_ + carry));
    }
    if (steps_ == 0) return results;
    Instructions state = {Index(builder, 0)};
    state.insert(state.end(), scan_.operands().begin(), scan_.operands().begin() + inputs_);
    state.insert(state.end(), results.begin(), results.end());
    HloInstruction* first = builder.Tuple(state);
    XL_ASSIGN_OR_RETURN(HloComputation * condition, Condition(first->shape()));
    XL_ASSIGN_OR_RETURN(HloComputation * body, Body(first->shape()));
    HloInstruction* last = builder.While(first, condition, body);
    last->InheritFrom(scan_);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = builder.GetTupleElement(last, 1 + inputs_ + i);
    }
    return results;
  }

 private:
  absl::StatusOr<HloComputation*> Condition(const Shape& state) const {
    HloBuilder builder(*scan_.parent()->parent(), scan_.name() + ".condition");
    HloInstruction* step = builder.GetTupleElement(builder.Parameter(state), 0);
    return builder.Build(builder.Compare(ComparisonDirection::kLt, step, Index(builder, steps_)));
  }

  absl::StatusOr<HloComputation*> Body(const Shape& shape) const {
    HloBuilder builder(*scan_.parent()->parent(), scan_.name() + ".body");
    HloInstruction* tuple = builder.Parameter(shape);
    Instructions state;
    for (size_t i = 0; i < shape.elements().size(); ++i) {
      state.push_back(builder.GetTupleElement(tuple, i));
    }
    HloInstruction* place = state[0];
    if (scan_.scan().is_reverse) place = builder.Op(kSubtract, {Index(builder, steps_ - 1), place});
    Instructions arguments;
    for (int64_t i = 0; i < inputs_; ++i) {
      HloInstruction* input = state[1 + i];
      HloInstruction* slice =
          builder.DynamicSlice(input, Starts(builder, *input, place), SliceDims(*input));
      arguments.push_back(builder.Reshape(slice, scan_.to_apply()->parameter(i)->shape().dims()));
    }
    arguments.insert(arguments.end(), state.begin() + 1 + inputs_ + outputs_, state.end());
    HloInstruction* call =
        builder.Op({.opcode = kCall, .operands = arguments, .called = {scan_.to_apply()}});
    for (int64_t i = 0; i < outputs_ + scan_.scan().num_carries; ++i) {
      HloInstruction* result = call->shape().is_tuple() ? builder.GetTupleElement(call, i) : call;
      HloInstruction*& held = state[1 + inputs_ + i];
      held = i < outputs_ ? Store(builder, held, result, place) : result;
    }
    state[0] = builder.Op(kAdd, {state[0], Index(builder, 1)});
    return builder.Build(builder.Tuple(state));
  }

  HloInstruction* Store(HloBuilder& builder, HloInstruction* output, HloInstruction* slice,
                        HloInstruction* place) const {
    Instructions operands = Starts(builder, *output, place);
    operands.insert(operands.begin(), {output, builder.Reshape(slice, SliceDims(*output))});
    return builder.Op(kDynamicUpdateSlice, operands);
  }

  Instructions Starts(HloBuilder& builder, const HloInstruction& array,
                      HloInstruction* place) const {
    Instructions starts(array.shape().rank(), Index(builder, 0));
    starts[dim_] = place;
    return starts;
  }

  Dims SliceDims(const HloInstruction& array) const {
    return array.shape().WithDim(dim_, 1).dims();
  }

  const HloInstruction& scan_;
  int64_t steps_, dim_, inputs_, outputs_;
};

absl::Status Expand(HloInstruction* scan) {
  const bool has_input = scan->operand_count() > scan->scan().num_carries;
  const int64_t steps = (has_input ? scan->operand(0)->shape() : PartsOf(scan->shape())[0])
                            .dim(scan->dimensions()[0]);
  HloBuilder builder(scan);
  Instructions results = steps > 0 ? AsWindows(builder, *scan, steps) : Instructions();
  if (results.empty()) {
    XL_ASSIGN_OR_RETURN(results, Loop(*scan, steps).Build(builder));
  }
  Substitute(scan, scan->shape().is_tuple() ? builder.Tuple(results) : results[0]);
  return builder.status();
}

}  // namespace

absl::Status ExpandScans(HloModule& module, const PassContext& /*context*/) {
  for (HloComputation* computation : module.Computations()) {
    for (HloInstruction* instruction : computation->instructions()) {
      if (instruction->opcode() == kScan) XL_RETURN_IF_ERROR(Expand(instruction));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like
