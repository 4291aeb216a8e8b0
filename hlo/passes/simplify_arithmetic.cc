#include <algorithm>
#include <cmath>
#include <optional>

#include "xla_like/hlo/passes/simplify_rules.h"

namespace xla_like {
namespace {

using enum HloOpcode;

std::optional<double> RealSplat(const HloInstruction& x) {
  const Literal* value = SplatValue(x);
  if (value == nullptr || IsComplex(x.shape().type())) return std::nullopt;
  return value->GetDouble(0);
}

// Whether `x op c` is `x`, whatever `x` is. So for floats 0 is not neutral in a sum: -0 + 0 is 0.
bool IsNeutral(HloOpcode opcode, const HloInstruction& c) {
  const std::optional<double> value = RealSplat(c);
  if (!value) return false;
  const ElementType type = c.shape().type();
  switch (opcode) {
    case kAdd:
      return *value == 0 && (!IsFloat(type) || std::signbit(*value));
    case kSubtract:
    case kOr:
    case kXor:
    case kShiftLeft:
    case kShiftRightArithmetic:
    case kShiftRightLogical:
      return *value == 0 && !std::signbit(*value);
    case kAnd:
      return *value == (type == ElementType::kPred ? 1 : -1);
    case kMultiply:
    case kDivide:
    case kPower:
      return *value == 1;
    case kMaximum:
      return *value == -INFINITY;
    case kMinimum:
      return *value == INFINITY;
    default:
      return false;
  }
}

bool Commutes(HloOpcode opcode) {
  constexpr HloOpcode kCommuting[] = {kAdd, kMultiply, kAnd, kOr, kXor, kMaximum, kMinimum};
  return std::ranges::count(kCommuting, opcode) > 0;
}

// Whether the reciprocal is exact, and a normal number in every type of at least 16 bits.
bool IsModestPowerOfTwo(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) <= 13;
}

HloInstruction* SimplifyBinary(HloBuilder& builder, const HloInstruction& x) {
  HloInstruction* lhs = x.operand(0);
  HloInstruction* rhs = x.operand(1);
  if (IsNeutral(x.opcode(), *rhs)) return lhs;
  if (Commutes(x.opcode()) && IsNeutral(x.opcode(), *lhs)) return rhs;
  const std::optional<double> value = RealSplat(*rhs);
  if (!value || !IsFloat(x.shape().type()) || BitWidth(x.shape().type()) < 16) return nullptr;
  if (x.opcode() == kPower && *value == 2) return builder.Op(kMultiply, {lhs, lhs});
  if (x.opcode() == kDivide && IsModestPowerOfTwo(*value)) {
    return builder.Op(kMultiply, {lhs, builder.Splat(x.shape(), 1 / *value)});
  }
  return nullptr;
}

HloInstruction* SimplifyConvert(const HloInstruction& x) {
  HloInstruction* operand = x.operand(0);
  if (operand->shape() == x.shape()) return operand;
  const bool goes_back = operand->opcode() == kConvert && operand->operand(0)->shape() == x.shape();
  return goes_back && IsWidening(x.shape().type(), operand->shape().type()) ? operand->operand(0)
                                                                            : nullptr;
}

// Folds a transpose into one side of a dot, if that leaves the other dimensions in their order.
bool FoldTranspose(HloInstruction*& operand, Dims& batch, Dims& contracting) {
  if (operand->opcode() != kTranspose) return false;
  const Dims& permutation = operand->dimensions();
  const Dims others = OtherDims(operand->shape().rank(), batch, contracting);
  if (!std::ranges::is_sorted(SelectDims(permutation, others))) return false;
  batch = SelectDims(permutation, batch);
  contracting = SelectDims(permutation, contracting);
  operand = operand->operand(0);
  return true;
}

// Whether it makes no difference to `reduce` how often `stage` takes in its own initial value.
bool AbsorbsInitialValue(const HloInstruction& reduce, const HloInstruction& stage,
                         ReductionKind kind) {
  const HloInstruction& initial = *stage.operand(1);
  if (kind == ReductionKind::kSum || kind == ReductionKind::kXor) return RealSplat(initial) == 0;
  if (kind == ReductionKind::kProduct) return RealSplat(initial) == 1;
  const Literal* own = SplatValue(*reduce.operand(1));
  return own != nullptr && SplatValue(initial) != nullptr && *own == *SplatValue(initial);
}

// XLA:CPU splits a long reduction into windows that tile the array, and a reduce of their results.
bool IsFirstStageOf(const HloInstruction& reduce, const HloInstruction& stage, ReductionKind kind) {
  if (MatchReductionKind(*stage.to_apply()) != kind || !AbsorbsInitialValue(reduce, stage, kind)) {
    return false;
  }
  for (int i = 0; i < stage.shape().rank(); ++i) {
    const WindowDimension& w = stage.window()[i];
    if (w == WindowDimension()) continue;
    const bool tiles =
        w.stride == w.size && w.base_dilation == 1 && w.window_dilation == 1 &&
        w.padding_low >= 0 && w.padding_high >= 0 &&
        stage.shape().dim(i) * w.size >= w.padding_low + stage.operand(0)->shape().dim(i);
    if (!tiles || std::ranges::count(reduce.dimensions(), i) == 0) return false;
  }
  return true;
}

}  // namespace

bool IsWidening(ElementType from, ElementType to) {
  if (IsFloat(from)) return IsFloat(to) && BitWidth(to) > BitWidth(from) && BitWidth(to) >= 32;
  if (from == ElementType::kPred) return IsInteger(to);
  return IsInteger(from) && ClassOf(to) == ClassOf(from) && BitWidth(to) > BitWidth(from);
}

HloInstruction* SimplifyElementwise(HloBuilder& builder, const HloInstruction& x) {
  if (x.operand_count() == 2) return SimplifyBinary(builder, x);
  switch (x.opcode()) {
    case kConvert:
      return SimplifyConvert(x);
    case kNegate:
    case kNot:
      return x.operand(0)->opcode() == x.opcode() ? x.operand(0)->operand(0) : nullptr;
    case kSelect:
      if (const auto chosen = RealSplat(*x.operand(0))) return x.operand(*chosen != 0 ? 1 : 2);
      return x.operand(1) == x.operand(2) ? x.operand(1) : nullptr;
    default:
      return nullptr;
  }
}

HloInstruction* SimplifyDot(HloBuilder& builder, const HloInstruction& x) {
  HloOp op = x.op();
  DotDimensions d = x.dot();
  const bool left = FoldTranspose(op.operands[0], d.lhs_batch, d.lhs_contracting);
  const bool right = FoldTranspose(op.operands[1], d.rhs_batch, d.rhs_contracting);
  if (!left && !right) return nullptr;
  op.attributes = std::move(d);
  return builder.Op(std::move(op));
}

HloInstruction* SimplifyReduce(HloBuilder& builder, const HloInstruction& x) {
  const ReductionKind kind = MatchReductionKind(*x.to_apply());
  const HloInstruction& operand = *x.operand(0);
  if (kind == ReductionKind::kCustom || !HasOneUse(operand)) return nullptr;
  if (operand.opcode() == kReduceWindow && IsFirstStageOf(x, operand, kind)) {
    return builder.Reduce(operand.operand(0), x.operand(1), x.dimensions(), x.to_apply());
  }
  if (operand.opcode() != kTranspose) return nullptr;
  const Dims kept = OtherDims(operand.shape().rank(), x.dimensions());
  const Dims sources = SelectDims(operand.dimensions(), kept);
  Dims order;  // The reduce leaves the kept dimensions in ascending order.
  for (int64_t source : sources) {
    order.push_back(std::ranges::count_if(sources, [&](int64_t other) { return other < source; }));
  }
  const Dims reduced = OtherDims(operand.shape().rank(), sources);
  HloInstruction* reduce = builder.Reduce(operand.operand(0), x.operand(1), reduced, x.to_apply());
  reduce->InheritFrom(x);
  return builder.Transpose(reduce, order);
}

}  // namespace xla_like
