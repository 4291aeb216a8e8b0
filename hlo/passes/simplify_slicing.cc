#include <algorithm>

#include "xla_like/hlo/passes/simplify_rules.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// Each slice of a concatenate searches its operands.
constexpr int kMaxSearchedOperands = 256;

HloInstruction* SliceOf(HloBuilder& builder, HloInstruction* x, SliceBounds bounds) {
  return builder.Op({.opcode = kSlice, .operands = {x}, .attributes = std::move(bounds)});
}

// The same bounds, with the limits just past the last elements taken.
SliceBounds TightBounds(const HloInstruction& slice) {
  SliceBounds bounds = slice.slice();
  for (int i = 0; i < slice.shape().rank(); ++i) {
    if (slice.shape().dim(i) == 1) bounds.strides[i] = 1;
    bounds.limits[i] = bounds.starts[i] + (slice.shape().dim(i) - 1) * bounds.strides[i] + 1;
  }
  return bounds;
}

// Makes the bounds relative to a part that starts at `offset`. False if they leave the part.
bool Rebase(SliceBounds& bounds, int64_t dim, int64_t offset, int64_t size) {
  if (bounds.starts[dim] < offset || bounds.limits[dim] > offset + size) return false;
  bounds.starts[dim] -= offset;
  bounds.limits[dim] -= offset;
  return true;
}

// Each of these three gives the operand that holds the whole slice, and the bounds within it; or
// null.
HloInstruction* LookThroughSlice(SliceBounds& bounds, const HloInstruction& inner) {
  const SliceBounds first = TightBounds(inner);
  for (size_t i = 0; i < bounds.starts.size(); ++i) {
    bounds.starts[i] = first.starts[i] + bounds.starts[i] * first.strides[i];
    bounds.limits[i] = first.starts[i] + (bounds.limits[i] - 1) * first.strides[i] + 1;
    bounds.strides[i] *= first.strides[i];
  }
  return inner.operand(0);
}

HloInstruction* LookThroughConcatenate(SliceBounds& bounds, const HloInstruction& concatenate) {
  if (concatenate.operand_count() > kMaxSearchedOperands) return nullptr;
  const int64_t dim = concatenate.dimensions()[0];
  int64_t offset = 0;
  for (HloInstruction* part : concatenate.operands()) {
    if (Rebase(bounds, dim, offset, part->shape().dim(dim))) return part;
    offset += part->shape().dim(dim);
  }
  return nullptr;
}

HloInstruction* LookThroughPad(SliceBounds& bounds, const HloInstruction& pad) {
  for (int i = 0; i < pad.shape().rank(); ++i) {
    const PaddingDimension& padding = pad.padding()[i];
    if (padding.interior != 0 || !Rebase(bounds, i, padding.low, pad.operand(0)->shape().dim(i))) {
      return nullptr;
    }
  }
  return pad.operand(0);
}

HloInstruction* SimplifySlice(HloBuilder& builder, const HloInstruction& x) {
  HloInstruction* operand = x.operand(0);
  if (operand->shape() == x.shape()) return operand;
  if (IsScalarBroadcast(*operand)) return builder.Broadcast(operand->operand(0), x.shape().dims());
  // Following every slice down a long chain, as of an unrolled append, would take quadratic time.
  constexpr int kMaxDepth = 8;
  SliceBounds bounds = TightBounds(x);
  for (int depth = 0; depth <= kMaxDepth; ++depth) {
    SliceBounds inner = bounds;
    HloInstruction* source = operand->opcode() == kSlice ? LookThroughSlice(inner, *operand)
                             : operand->opcode() == kConcatenate
                                 ? LookThroughConcatenate(inner, *operand)
                             : operand->opcode() == kPad ? LookThroughPad(inner, *operand)
                                                         : nullptr;
    if (source == nullptr)
      return depth == 0 ? nullptr : SliceOf(builder, operand, std::move(bounds));
    operand = source;
    bounds = std::move(inner);
  }
  return nullptr;
}

HloInstruction* SimplifyDynamicSlice(HloBuilder& builder, const HloInstruction& x) {
  const Shape& whole = x.operand(0)->shape();
  Dims starts, limits;
  for (int i = 0; i < whole.rank(); ++i) {
    const int64_t slack = whole.dim(i) - x.shape().dim(i);
    const Literal* index = SplatValue(*x.operand(i + 1));
    if (slack > 0 && index == nullptr) return nullptr;
    starts.push_back(slack == 0 ? 0 : std::clamp<double>(index->GetDouble(0), 0, slack));
    limits.push_back(starts[i] + x.shape().dim(i));
  }
  return builder.Slice(x.operand(0), starts, limits);
}

// Slices that adjoin in one array are one slice of it.
HloInstruction* JoinSlices(HloBuilder& builder, InstructionSpan parts, int64_t dim) {
  if (parts[0]->opcode() != kSlice || parts[0]->slice().strides[dim] != 1) return nullptr;
  const SliceBounds& first = parts[0]->slice();
  SliceBounds next = first;
  for (const HloInstruction* part : parts) {
    next.limits[dim] = next.starts[dim] + part->shape().dim(dim);
    if (part->slice() != next || part->operand(0) != parts[0]->operand(0)) return nullptr;
    next.starts[dim] = next.limits[dim];
  }
  next.starts[dim] = first.starts[dim];
  return SliceOf(builder, parts[0]->operand(0), std::move(next));
}

HloInstruction* SimplifyConcatenate(HloBuilder& builder, const HloInstruction& x) {
  const int64_t dim = x.dimensions()[0];
  Instructions parts;
  for (HloInstruction* part : x.operands()) {
    if (part->shape().dim(dim) > 0) parts.push_back(part);
  }
  if (parts.size() == 1) return parts[0];
  if (parts.size() < x.operands().size()) return builder.Concatenate(parts, dim);
  return JoinSlices(builder, parts, dim);
}

}  // namespace

HloInstruction* SimplifySlicing(HloBuilder& builder, const HloInstruction& x) {
  switch (x.opcode()) {
    case kSlice:
      return SimplifySlice(builder, x);
    case kDynamicSlice:
      return SimplifyDynamicSlice(builder, x);
    case kDynamicUpdateSlice:
      if (x.operand(1)->shape().element_count() == 0) return x.operand(0);
      return x.operand(1)->shape() == x.shape() ? x.operand(1) : nullptr;
    case kConcatenate:
      return SimplifyConcatenate(builder, x);
    case kPad:
      return x.padding() == Padding(x.shape().rank()) ? x.operand(0) : nullptr;
    case kReverse:
      return Product(SelectDims(x.shape().dims(), x.dimensions())) == 1 ? x.operand(0) : nullptr;
    default:
      return nullptr;
  }
}

}  // namespace xla_like
