#include "xla_like/backends/common/fusion/fusion_emitter.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/elemental/elementwise.h"
#include "xla_like/core/status.h"

namespace xla_like::kernels {
namespace {

// For the instructions that read their one operand at an index that follows from attributes alone.
IndexMap OperandIndex(const HloInstruction& instruction, const IndexMap& index) {
  const Dims& dims = instruction.operand(0)->shape().dims();
  if (instruction.opcode() == HloOpcode::kReshape) {
    return IndexBeforeReshape(dims, instruction.shape().dims(), index);
  }
  const Dims& named = instruction.dimensions();
  IndexMap result(dims.size());
  for (size_t i = 0; i < dims.size(); ++i) {
    if (instruction.opcode() == HloOpcode::kBroadcast) {
      if (dims[i] != 1) result[i] = index[named[i]];
    } else if (instruction.opcode() == HloOpcode::kTranspose) {
      result[named[i]] = index[i];
    } else if (instruction.opcode() == HloOpcode::kSlice) {
      result[i].constant = instruction.slice().starts[i];
      result[i].AddMultiple(index[i], instruction.slice().strides[i]);
    } else if (std::find(named.begin(), named.end(), i) != named.end()) {
      result[i].constant = dims[i] - 1;
      result[i].AddMultiple(index[i], -1);
    } else {
      result[i] = index[i];
    }
  }
  return result;
}

}  // namespace

bool IsLoopInstruction(const HloInstruction& instruction) {
  switch (instruction.opcode()) {
    case HloOpcode::kBroadcast:
    case HloOpcode::kConcatenate:
    case HloOpcode::kDynamicSlice:
    case HloOpcode::kIota:
    case HloOpcode::kReverse:
    case HloOpcode::kSlice:
    case HloOpcode::kTranspose:
      return true;
    case HloOpcode::kPad:
      return std::all_of(instruction.padding().begin(), instruction.padding().end(),
                         [](const PaddingDimension& dim) { return dim.interior == 0; });
    case HloOpcode::kReshape:
      return OnlySplitsDimensions(instruction.operand(0)->shape().dims(),
                                  instruction.shape().dims());
    default:
      return ActsOnEachElement(instruction);
  }
}

bool IsLoopGather(const HloInstruction& instruction) {
  return instruction.opcode() == HloOpcode::kGather &&
         instruction.operand(0)->shape().element_count() > 0;
}

Instructions KernelRoots(const HloInstruction& kernel) {
  if (kernel.opcode() != HloOpcode::kFusion) return {const_cast<HloInstruction*>(&kernel)};
  HloInstruction* root = kernel.to_apply()->root();
  return root->opcode() == HloOpcode::kTuple ? root->op().operands : Instructions{root};
}

std::optional<int> UpdatedOperand(const HloInstruction& kernel) {
  const HloInstruction& root = *KernelRoots(kernel)[0];
  if (root.opcode() != HloOpcode::kDynamicUpdateSlice) return std::nullopt;
  return &root == &kernel ? 0 : static_cast<int>(root.operand(0)->parameter_number());
}

FusionEmitter::FusionEmitter(const HloInstruction& kernel) : kernel_(kernel) {
  if (kernel.opcode() != HloOpcode::kFusion) return;
  last_known_.assign(kernel.to_apply()->id_limit(), -1);
  known_.reserve(last_known_.size());
}

void FusionEmitter::Begin(const Box& box) {
  graph_ = Graph(box.sizes);
  cut_.reset();
  for (const Known& known : known_) last_known_[known.instruction] = -1;
  known_.clear();
}

absl::Status FusionEmitter::ForEachPart(Box box, absl::FunctionRef<void(const Box&)> emit,
                                        absl::FunctionRef<absl::Status(const Box&)> finish) {
  Begin(box);
  emit(box);
  XL_RETURN_IF_ERROR(status_);
  if (!cut_) return finish(box);
  Box rest = box;
  box.sizes[cut_->dimension] = cut_->length;
  rest.starts[cut_->dimension] += cut_->length;
  rest.sizes[cut_->dimension] -= cut_->length;
  XL_RETURN_IF_ERROR(ForEachPart(box, emit, finish));
  return ForEachPart(rest, emit, finish);
}

Element FusionEmitter::Evaluate(const HloInstruction& instruction, const IndexMap& index) {
  if (&instruction == &kernel_) return Compute(instruction, index);
  for (int32_t i = last_known_[instruction.id()]; i >= 0; i = known_[i].previous) {
    if (known_[i].index == index) return known_[i].element;
  }
  const Element element = Compute(instruction, index);
  known_.push_back({instruction.id(), index, element, last_known_[instruction.id()]});
  last_known_[instruction.id()] = static_cast<int32_t>(known_.size() - 1);
  return element;
}

Element FusionEmitter::EvaluateOperand(const HloInstruction& user, int operand,
                                       const IndexMap& index) {
  const HloInstruction& source = *user.operand(operand);
  if (source.shape().rank() == 0 && !index.empty()) return EvaluateOperand(user, operand, {});
  if (&user != &kernel_) return Evaluate(source, index);
  const bool is_known = source.opcode() == HloOpcode::kConstant && source.shape().rank() == 0;
  return is_known ? Compute(source, index) : Load(source.shape(), index, operand);
}

IndexMap FusionEmitter::Offset(const HloInstruction& user, int first_start, DimSpan sizes,
                               IndexMap index) {
  const Dims& dims = user.operand(0)->shape().dims();
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == sizes[i]) continue;
    AddClamped(EvaluateOperand(user, first_start + static_cast<int>(i), {}).real,
               dims[i] - sizes[i], index[i]);
  }
  return index;
}

void FusionEmitter::AddClamped(Expression start, int64_t highest, AffineIndex& index) {
  start = start.To(IsSigned(start.type) ? ElementType::kS64 : ElementType::kU64);
  if (IsSigned(start.type)) start = Max(start, start.Number(0));
  start = Min(start, start.WithBits(highest));
  if (const std::optional<uint64_t> known = graph_.ConstantBits(start.node)) {
    index.constant += static_cast<int64_t>(*known);
  } else {
    index.AddMultiple(AffineIndex::OfNode(start.node), 1);
  }
}

void FusionEmitter::Store(const Element& element, const Shape& shape, const IndexMap& index,
                          int result) {
  StoreElement(element, AccessAt(index, ByteStrides(shape), result, graph_.dims().size()));
}

void FusionEmitter::StoreRoots(const Instructions& roots, const IndexMap& points) {
  const HloInstruction& first = *roots[0];
  if (first.opcode() == HloOpcode::kDynamicUpdateSlice) {
    const IndexMap target = Offset(first, 2, first.operand(1)->shape().dims(), points);
    return Store(EvaluateOperand(first, 1, points), first.shape(), target, 0);
  }
  StoreOtherRoots(roots, first.shape().dims(), points);
  Store(Evaluate(first, points), first.shape(), points, 0);
}

void FusionEmitter::StoreOtherRoots(const Instructions& roots, DimSpan dims,
                                    const IndexMap& points) {
  for (int i = 1; i < roots.size(); ++i) {
    const Shape& shape = roots[i]->shape();
    const IndexMap index = IndexBeforeReshape(shape.dims(), dims, points);
    Store(Evaluate(*roots[i], index), shape, index,
          static_cast<int>(roots[0]->shape().leaf_count()) + i - 1);
  }
}

Element FusionEmitter::Load(const Shape& shape, const IndexMap& index, int operand) {
  return LoadElement(graph_, shape.type(),
                     AccessAt(index, ByteStrides(shape), operand, graph_.dims().size()));
}

Element FusionEmitter::Placeholder(const HloInstruction& instruction) {
  constexpr std::byte kZero[16] = {};
  return ConstantElement(graph_, instruction.shape().type(), kZero);
}

Element FusionEmitter::Compute(const HloInstruction& instruction, const IndexMap& index) {
  const Shape& shape = instruction.shape();
  if (cut_ || !status_.ok()) return Placeholder(instruction);
  switch (instruction.opcode()) {
    case HloOpcode::kParameter:
      return Load(shape, index, static_cast<int>(instruction.parameter_number()));
    case HloOpcode::kConstant:
      return ConstantElement(graph_, shape.type(), instruction.literal().bytes().data());
    case HloOpcode::kIota:
      return ComputeIota(instruction, index);
    case HloOpcode::kConcatenate:
      return ComputeConcatenate(instruction, index);
    case HloOpcode::kPad:
      return ComputePad(instruction, index);
    case HloOpcode::kGather:
      return ComputeGather(instruction, index);
    case HloOpcode::kReduce:
      return ComputeRowFold(instruction, index);
    case HloOpcode::kDynamicSlice:
      return EvaluateOperand(instruction, 0, Offset(instruction, 1, shape.dims(), index));
    default:
      if (ActsOnEachElement(instruction)) return ComputeElementwise(instruction, index);
      return EvaluateOperand(instruction, 0, OperandIndex(instruction, index));
  }
}

Element FusionEmitter::ComputeElementwise(const HloInstruction& instruction,
                                          const IndexMap& index) {
  absl::InlinedVector<Element, 3> operands;
  for (int i = 0; i < instruction.operand_count(); ++i) {
    operands.push_back(EvaluateOperand(instruction, i, index));
  }
  absl::StatusOr<Element> result = EmitElementwise(instruction, operands);
  if (result.ok()) return *result;
  status_.Update(result.status());
  return Placeholder(instruction);
}

Element FusionEmitter::ComputeIota(const HloInstruction& iota, const IndexMap& index) {
  const int64_t dimension = iota.dimensions()[0];
  const bool is_long = iota.shape().dim(dimension) > std::numeric_limits<int32_t>::max();
  const ElementType type = is_long ? ElementType::kS64 : ElementType::kS32;
  const NodeId position =
      graph_.Index(type, AccessAt({index[dimension]}, {1}, 0, graph_.dims().size()));
  return ConvertElement(MakeElement(type, {&graph_, position, type}), iota.shape().type());
}

Element FusionEmitter::ComputeGather(const HloInstruction& gather, const IndexMap& index) {
  const IndexingDimensions& numbers = gather.indexing();
  const Shape& operand = gather.operand(0)->shape();
  IndexMap at, source(operand.rank());
  for (const int64_t batch : OtherDims(gather.shape().rank(), numbers.window_dims)) {
    at.push_back(index[batch]);
  }
  const bool has_vector = numbers.index_vector_dim < gather.operand(1)->shape().rank();
  if (has_vector) at.insert(at.begin() + numbers.index_vector_dim, AffineIndex());

  const Dims spanned =
      OtherDims(operand.rank(), numbers.collapsed_dims, numbers.operand_batching_dims);
  for (size_t i = 0; i < spanned.size(); ++i) source[spanned[i]] = index[numbers.window_dims[i]];
  for (size_t i = 0; i < numbers.operand_batching_dims.size(); ++i) {
    source[numbers.operand_batching_dims[i]] = at[numbers.indices_batching_dims[i]];
  }
  for (const int64_t dimension : numbers.index_map) {
    const int64_t size = std::max<int64_t>(numbers.slice_sizes[dimension], 1);
    if (operand.dim(dimension) > size) {
      AddClamped(EvaluateOperand(gather, 1, at).real, operand.dim(dimension) - size,
                 source[dimension]);
    }
    if (has_vector) ++at[numbers.index_vector_dim].constant;
  }
  return EvaluateOperand(gather, 0, source);
}

// A reduce that is read within its fusion is along the last dimension, its own and the box's.
Element FusionEmitter::ComputeRowFold(const HloInstruction& reduce, IndexMap index) {
  const ElementType type = reduce.shape().type(), lane = LaneTypeOf(type);
  const LaneOp op = AssociativeOp(*reduce.to_apply()).value_or(LaneOp::kAdd);
  index.push_back({.terms = {{static_cast<int32_t>(graph_.dims().size()) - 1, 1}}});
  const NodeId terms = EvaluateOperand(reduce, 0, index).real.To(lane).node;
  const Expression total = {&graph_, graph_.FoldRow(op, lane, terms), lane};
  return MakeElement(type, Apply(op, EvaluateOperand(reduce, 1, {}).real.To(lane), total));
}

// How many of the ascending `boundaries` are at or below the index. Asks for a cut if that is not
// the same all over the box.
size_t FusionEmitter::FindPiece(const AffineIndex& index, DimSpan boundaries) {
  const auto piece_of = [&](int64_t position) -> size_t {
    return std::upper_bound(boundaries.begin(), boundaries.end(), position) - boundaries.begin();
  };
  const size_t first = piece_of(index.constant);
  if (index.terms.empty()) return first;
  const auto [variable, step] = index.terms.front();
  if (index.terms.size() > 1 || variable < 0) {
    status_.Update(absl::InternalError("a fusion joins arrays at an index that cannot be cut"));
    return first;
  }
  const size_t last = piece_of(index.constant + step * (graph_.dims()[variable] - 1));
  if (first != last && !cut_) {
    const int64_t boundary = boundaries[(first + last - 1) / 2];
    const int64_t distance = step > 0 ? boundary - 1 - index.constant : index.constant - boundary;
    cut_ = {variable, distance / std::abs(step) + 1};
  }
  return first;
}

Element FusionEmitter::ComputeConcatenate(const HloInstruction& concatenate, IndexMap index) {
  const int64_t dimension = concatenate.dimensions()[0];
  Dims& ends = operand_ends_[&concatenate];
  while (ends.size() < concatenate.operands().size()) {
    const int64_t size = concatenate.operands()[ends.size()]->shape().dim(dimension);
    ends.push_back((ends.empty() ? 0 : ends.back()) + size);
  }
  const size_t operand = FindPiece(index[dimension], ends);
  if (cut_ || !status_.ok()) return Placeholder(concatenate);
  if (operand > 0) index[dimension].constant -= ends[operand - 1];
  return EvaluateOperand(concatenate, static_cast<int>(operand), index);
}

Element FusionEmitter::ComputePad(const HloInstruction& pad, IndexMap index) {
  for (size_t i = 0; i < index.size(); ++i) {
    const int64_t low = pad.padding()[i].low;
    const int64_t size = pad.operand(0)->shape().dims()[i];
    if (low == 0 && size == pad.shape().dims()[i]) continue;
    if (FindPiece(index[i], {low, low + size}) != 1) return EvaluateOperand(pad, 1, {});
    index[i].constant -= low;
  }
  return cut_ ? Placeholder(pad) : EvaluateOperand(pad, 0, index);
}

}  // namespace xla_like::kernels
