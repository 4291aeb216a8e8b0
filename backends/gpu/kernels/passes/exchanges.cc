#include <algorithm>
#include <optional>
#include <vector>

#include "xla_like/backends/gpu/kernels/passes/passes.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like::kernels::cuda {
namespace {

using enum HloOpcode;

// Smaller chunks spend more on latency than they hide.
constexpr int64_t kMinChunkBytes = 2 << 20;
constexpr int64_t kChunkCounts[] = {4, 3, 5, 2, 7};

// Whether it can stand between an fft and an exchange: it only moves or scales its first operand.
bool IsLink(const HloInstruction& x) {
  if (IsElementwise(x.opcode())) {
    return std::all_of(x.operands().begin() + 1, x.operands().end(),
                       [](auto* each) { return IsScalarBroadcast(*each); });
  }
  return x.opcode() == kReshape || x.opcode() == kTranspose || x.opcode() == kPad ||
         x.opcode() == kSlice;
}

// From the fft that leads to `exchange`, if there is one.
Instructions ChainBefore(HloInstruction& exchange) {
  Instructions chain = {&exchange};
  while (HasOneUse(*chain.front()->operand(0)) && (chain.size() == 1 || IsLink(*chain.front()))) {
    HloInstruction* before = chain.front()->operand(0);
    if (before->opcode() != kFft && !IsLink(*before)) break;
    chain.insert(chain.begin(), before);
  }
  return chain.front()->opcode() == kFft ? chain : Instructions();
}

// From `exchange` to the fft that it leads to.
Instructions ChainAfter(HloInstruction& exchange) {
  Instructions chain = {&exchange};
  while (HasOneUse(*chain.back()) && chain.back()->uses()[0].operand_index == 0) {
    chain.push_back(chain.back()->uses()[0].user);
    if (chain.back()->opcode() == kFft) return chain;
    if (!IsLink(*chain.back())) break;
  }
  return {};
}

// If the operand of `step` is cut along `dimension`: along which one its result is.
std::optional<int64_t> Follow(const HloInstruction& step, int64_t dimension, int64_t chunks) {
  const Shape &from = step.operand(0)->shape(), &to = step.shape();
  const auto only_if = [=](bool is_kept) {
    return is_kept ? std::optional(dimension) : std::nullopt;
  };
  switch (step.opcode()) {
    case kAllToAll:
      return only_if(dimension != step.dimensions()[0]);
    case kFft:
      return only_if(dimension < from.rank() - std::ssize(step.fft().length));
    case kPad:
      return only_if(step.padding()[dimension] == PaddingDimension());
    case kSlice:
      return only_if(to.dim(dimension) == from.dim(dimension));
    case kTranspose:
      return InversePermutation(step.dimensions())[dimension];
    case kReshape:
      for (int i = 0; i < to.rank(); ++i) {
        const bool is_as_deep =
            Product(DimSpan(to.dims()).first(i)) == Product(DimSpan(from.dims()).first(dimension));
        if (is_as_deep && to.dim(i) % chunks == 0) return i;
      }
      return std::nullopt;
    default:
      return dimension;
  }
}

struct Cut {
  int64_t chunks;
  Dims dimensions;  // Of the chain's input, and of each result.
};

std::optional<Cut> FindCut(const Instructions& chain, int64_t bytes) {
  if (chain.empty()) return std::nullopt;
  const Shape& input = chain.front()->operand(0)->shape();
  for (const int64_t chunks : kChunkCounts) {
    for (int64_t first = 0; first < input.rank() && bytes / chunks >= kMinChunkBytes; ++first) {
      if (input.dim(first) % chunks != 0) continue;
      Cut cut = {chunks, {first}};
      for (const HloInstruction* step : chain) {
        const std::optional<int64_t> next = Follow(*step, cut.dimensions.back(), chunks);
        if (!next) break;
        cut.dimensions.push_back(*next);
      }
      if (cut.dimensions.size() > chain.size()) return cut;
    }
  }
  return std::nullopt;
}

HloInstruction* AddChunk(HloBuilder& builder, const HloInstruction& step, HloInstruction* input,
                         int64_t dimension, int64_t chunks) {
  HloOp op = step.op();
  op.shape = op.shape.WithDim(dimension, op.shape.dim(dimension) / chunks);
  op.operands[0] = input;
  for (int i = 1; i < op.operands.size() && IsElementwise(op.opcode); ++i) {
    op.operands[i] = builder.Broadcast(op.operands[i]->operand(0), op.shape.dims());
  }
  if (op.opcode == kSlice) {
    SliceBounds bounds = step.slice();
    bounds.limits[dimension] = op.shape.dim(dimension);
    op.attributes = bounds;
  }
  HloInstruction* chunk = builder.Op(std::move(op));
  chunk->InheritFrom(step);
  if (step.opcode() == kAllToAll) {
    Annotations annotations = step.annotations();
    annotations.frontend_attributes.emplace_back("pipelined", "true");
    chunk->set_annotations(std::move(annotations));
  }
  return chunk;
}

// All chunks start their exchange at its place, and only then does any go on.
absl::Status CutChain(const Instructions& chain, const HloInstruction& exchange, const Cut& cut,
                      DeviceGrid grid) {
  HloInstruction* input = chain.front()->operand(0);
  const size_t split = std::ranges::find(chain, &exchange) - chain.begin() + 1;
  HloBuilder early(chain[split - 1], grid), late(chain.back(), grid);
  Instructions parts;
  Dims starts(input->shape().rank(), 0), limits = input->shape().dims();
  const int64_t along = cut.dimensions[0], size = limits[along] / cut.chunks;
  const auto extend = [&](HloBuilder& builder, HloInstruction*& part, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i)
      part = AddChunk(builder, *chain[i], part, cut.dimensions[i + 1], cut.chunks);
  };
  for (; parts.size() < cut.chunks; starts[along] += size) {
    limits[along] = starts[along] + size;
    extend(early, parts.emplace_back(early.Slice(input, starts, limits)), 0, split);
  }
  for (HloInstruction*& part : parts) extend(late, part, split, chain.size());
  HloInstruction* whole = late.Concatenate(parts, cut.dimensions.back());
  XL_RETURN_IF_ERROR(early.status());
  XL_RETURN_IF_ERROR(late.status());
  chain.back()->ReplaceAllUsesWith(whole);
  for (auto step = chain.rbegin(); step != chain.rend(); ++step) {
    const Instructions operands = (*step)->op().operands;
    whole->parent()->Remove(*step);
    std::for_each(operands.begin() + 1, operands.end(), RemoveIfUnused);
  }
  return absl::OkStatus();
}

bool HasPeers(const HloInstruction& collective, DeviceGrid grid) {
  const absl::StatusOr<std::vector<CliqueKey>> groups = ExpandGroups(collective, grid);
  return !groups.ok() || std::ssize(*groups) != grid.size();
}

}  // namespace

void RemoveLoneCollectives(HloComputation& computation, DeviceGrid grid) {
  constexpr HloOpcode kIdentities[] = {kAllGather, kAllReduce, kAllToAll, kReduceScatter};
  for (HloInstruction* x : computation.instructions()) {
    if (std::ranges::count(kIdentities, x->opcode()) == 0 || HasPeers(*x, grid)) continue;
    if (x->shape().is_array()) {
      computation.Replace(x, x->operand(0));
      continue;
    }
    for (const HloUse use : std::vector(x->uses().begin(), x->uses().end())) {
      if (use.user->opcode() == kGetTupleElement)
        computation.Replace(use.user, x->operand(use.user->tuple_index()));
    }
    x->Reset({.opcode = kTuple, .shape = x->shape(), .operands = x->op().operands});
    RemoveIfUnused(x);
  }
}

absl::Status ChunkExchanges(HloComputation& computation, DeviceGrid grid) {
  for (HloInstruction* x : computation.InstructionList()) {
    if (x->is_removed() || x->opcode() != kAllToAll || !x->shape().is_array() ||
        x->shape().byte_size() < kMinChunkBytes) {
      continue;
    }
    for (const Instructions& chain : {ChainBefore(*x), ChainAfter(*x)}) {
      const std::optional<Cut> cut = FindCut(chain, x->shape().byte_size());
      if (!cut) continue;
      XL_RETURN_IF_ERROR(CutChain(chain, *x, *cut, grid));
      break;
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like::kernels::cuda
