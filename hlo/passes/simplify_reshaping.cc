#include <algorithm>
#include <optional>

#include "xla_like/hlo/passes/simplify_rules.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// For each dimension, and for the end, the number of index combinations before it.
Dims Boundaries(DimSpan dims) {
  Dims boundaries = {1};
  for (int64_t size : dims) boundaries.push_back(boundaries.back() * size);
  return boundaries;
}

// Where a reshape from `from` to `to` puts `dims`, if it leaves each of them in one piece.
std::optional<Dims> DimsAfterReshape(DimSpan from, DimSpan to, DimSpan dims) {
  const Dims before = Boundaries(from);
  const Dims after = Boundaries(to);
  Dims places;
  for (int64_t dim : dims) {
    size_t place = 0;
    while (place < to.size() && (after[place] != before[dim] || to[place] != from[dim])) ++place;
    if (place == to.size() || std::ranges::count(places, place) > 0) return std::nullopt;
    places.push_back(place);
  }
  return places;
}

// For a broadcast or an iota: the same, spread over `dims` by `mapping`.
HloInstruction* Respread(HloBuilder& builder, const HloInstruction& spread, DimSpan dims,
                         DimSpan mapping) {
  if (spread.opcode() == kIota) return builder.Iota(Shape(spread.shape().type(), dims), mapping[0]);
  return builder.Broadcast(spread.operand(0), dims, mapping);
}

bool IsSpread(const HloInstruction& x) { return x.opcode() == kBroadcast || x.opcode() == kIota; }

bool MovesOnlyUnitDims(DimSpan operand_dims, Dims permutation) {
  const auto removed =
      std::ranges::remove_if(permutation, [&](int64_t dim) { return operand_dims[dim] == 1; });
  return std::is_sorted(permutation.begin(), removed.begin());
}

// transpose(reshape(transpose(y))) needs only one transpose if both shapes in the middle can be cut
// into the same pieces.
HloInstruction* MergeAcrossReshape(HloBuilder& builder, const HloInstruction& outer,
                                   const HloInstruction& inner) {
  const Dims first = Boundaries(inner.shape().dims());
  const Dims second = Boundaries(outer.operand(0)->shape().dims());
  Dims cuts;
  std::ranges::merge(first, second, std::back_inserter(cuts));
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  Dims sizes;
  for (size_t i = 1; i < cuts.size(); ++i) {
    if (cuts[i] % cuts[i - 1] != 0) return nullptr;
    sizes.push_back(cuts[i] / cuts[i - 1]);
  }
  // The pieces of the dimensions in `order`.
  const auto pieces = [&](const Dims& boundaries, DimSpan order) {
    Dims found;
    for (int64_t dim : order) {
      for (size_t i = 0; i < sizes.size(); ++i) {
        if (cuts[i] >= boundaries[dim] && cuts[i] < boundaries[dim + 1]) found.push_back(i);
      }
    }
    return found;
  };
  const Dims stored = pieces(first, InversePermutation(inner.dimensions()));
  const Dims wanted = pieces(second, outer.dimensions());
  HloInstruction* y = builder.Reshape(inner.operand(0), SelectDims(sizes, stored));
  y = builder.Transpose(y, SelectDims(InversePermutation(stored), wanted));
  return builder.Reshape(y, outer.shape().dims());
}

// (A B)^T is B^T A^T.
HloInstruction* SwapDotOperands(HloBuilder& builder, const HloInstruction& transpose,
                                const HloInstruction& dot) {
  const DotDimensions& d = dot.dot();
  const int64_t lhs_end = dot.operand(0)->shape().rank() - std::ssize(d.lhs_contracting);
  Dims swapped = IotaDims(dot.shape().rank());
  std::rotate(swapped.begin() + d.lhs_batch.size(), swapped.begin() + lhs_end, swapped.end());
  if (swapped != transpose.dimensions()) return nullptr;
  HloInstruction* result =
      builder.Op({.opcode = kDot,
                  .shape = dot.shape(),
                  .operands = {dot.operand(1), dot.operand(0)},
                  .attributes = DotDimensions{d.rhs_batch, d.lhs_batch, d.rhs_contracting,
                                              d.lhs_contracting}});
  result->InheritFrom(dot);
  return result;
}

}  // namespace

HloInstruction* SimplifyReshape(HloBuilder& builder, const HloInstruction& x) {
  HloInstruction* operand = x.operand(0);
  const Dims& dims = x.shape().dims();
  if (operand->shape() == x.shape()) return operand;
  if (operand->opcode() == kReshape) return builder.Reshape(operand->operand(0), dims);
  if (!IsSpread(*operand)) return nullptr;
  const auto mapping = DimsAfterReshape(operand->shape().dims(), dims, operand->dimensions());
  return mapping && std::ranges::is_sorted(*mapping) ? Respread(builder, *operand, dims, *mapping)
                                                     : nullptr;
}

HloInstruction* SimplifyTranspose(HloBuilder& builder, const HloInstruction& x) {
  HloInstruction* operand = x.operand(0);
  if (MovesOnlyUnitDims(operand->shape().dims(), x.dimensions())) {
    return builder.Reshape(operand, x.shape().dims());
  }
  if (operand->opcode() == kTranspose) {
    return builder.Transpose(operand->operand(0),
                             SelectDims(operand->dimensions(), x.dimensions()));
  }
  if (IsSpread(*operand)) {
    const Dims mapping = SelectDims(InversePermutation(x.dimensions()), operand->dimensions());
    if (std::ranges::is_sorted(mapping))
      return Respread(builder, *operand, x.shape().dims(), mapping);
  }
  if (operand->opcode() == kReshape && operand->operand(0)->opcode() == kTranspose) {
    return MergeAcrossReshape(builder, x, *operand->operand(0));
  }
  if (operand->opcode() == kDot && HasOneUse(*operand))
    return SwapDotOperands(builder, x, *operand);
  return nullptr;
}

HloInstruction* SimplifyBroadcast(HloBuilder& builder, const HloInstruction& x) {
  HloInstruction* operand = x.operand(0);
  const Dims& dims = x.shape().dims();
  if (!std::ranges::is_sorted(x.dimensions())) {
    Dims order = IotaDims(operand->shape().rank());
    std::ranges::sort(order, {}, [&](int64_t dim) { return x.dimensions()[dim]; });
    return builder.Broadcast(builder.Transpose(operand, order), dims,
                             SelectDims(x.dimensions(), order));
  }
  if (x.shape().element_count() == operand->shape().element_count()) {
    return builder.Reshape(operand, dims);
  }
  if (IsSpread(*operand)) {
    return Respread(builder, *operand, dims, SelectDims(x.dimensions(), operand->dimensions()));
  }
  if (operand->shape().rank() > 0 && operand->shape().element_count() == 1) {
    return builder.Broadcast(builder.Reshape(operand, {}), dims);
  }
  return nullptr;
}

HloInstruction* SinkDataMovement(HloBuilder& builder, const HloInstruction& x) {
  const auto is_uniform = [](const HloInstruction* operand) {
    return operand->shape().is_scalar() || IsScalarBroadcast(*operand);
  };
  if (x.shape().is_scalar()) return nullptr;
  const auto* varying = std::ranges::find_if_not(x.op().operands, is_uniform);
  const HloInstruction* movement = varying != x.operands().end() ? *varying : nullptr;
  if (movement != nullptr && movement->opcode() != kBroadcast && movement->opcode() != kTranspose) {
    return nullptr;
  }
  for (const HloInstruction* operand : x.operands()) {
    if (!is_uniform(operand) && (operand->opcode() != movement->opcode() ||
                                 operand->dimensions() != movement->dimensions() ||
                                 (operand->opcode() == kTranspose && !HasOneUse(*operand)))) {
      return nullptr;
    }
  }
  const Dims dims = movement != nullptr ? movement->operand(0)->shape().dims() : Dims();
  HloOp op = x.op();
  for (HloInstruction*& operand : op.operands) {
    if (operand->shape().is_scalar()) continue;
    operand =
        is_uniform(operand) ? builder.Broadcast(operand->operand(0), dims) : operand->operand(0);
  }
  HloInstruction* inner = builder.Op(std::move(op));
  inner->InheritFrom(x);
  if (movement == nullptr) return builder.Broadcast(inner, x.shape().dims());
  return movement->opcode() == kTranspose
             ? builder.Transpose(inner, movement->dimensions())
             : builder.Broadcast(inner, x.shape().dims(), movement->dimensions());
}

}  // namespace xla_like
