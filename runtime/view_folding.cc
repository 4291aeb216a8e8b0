#include "xla_like/runtime/view_folding.h"

#include <optional>

#include "xla_like/hlo/copy_body.h"
#include "xla_like/hlo/only_user.h"
#include "xla_like/runtime/element_order.h"

namespace xla_like::runtime {
namespace {

// With shorter runs, a tiled kernel and a dense collective are faster than a strided collective.
constexpr int64_t kMinFoldedRunBytes = 256;

// The dimension along which one side of a collective is a block for each rank.
std::optional<int64_t> BlockDimension(const HloInstruction& collective, bool receiving) {
  const Dims& dimensions = collective.dimensions();
  if (dimensions.empty() ||
      collective.opcode() == (receiving ? HloOpcode::kReduceScatter : HloOpcode::kAllGather)) {
    return std::nullopt;
  }
  return receiving ? dimensions.back() : dimensions.front();
}

bool IsOneMoveAmongReshapes(const HloComputation& fused) {
  int moves = 0;
  for (const HloInstruction* instruction : fused.instructions()) {
    const HloOpcode opcode = instruction->opcode();
    if (opcode == HloOpcode::kTranspose || opcode == HloOpcode::kSlice ||
        opcode == HloOpcode::kConcatenate) {
      ++moves;
    } else if (opcode != HloOpcode::kParameter && opcode != HloOpcode::kReshape) {
      return false;
    }
  }
  return moves == 1;
}

class ViewPlanner {
 public:
  ViewPlanner(const HloInstruction& collective, int64_t group_size, const std::vector<bool>& taken)
      : collective_(collective), group_size_(group_size), taken_(taken) {}

  CollectiveViews Run() && {
    const bool variadic = collective_.shape().is_tuple();
    const std::vector<const HloInstruction*> elements =
        variadic ? ResultElements() : std::vector{&collective_};
    for (int i = 0; i < collective_.operand_count(); ++i) {
      views_.sends.push_back(SendView(*collective_.operand(i)));
    }
    if (IsTupleAllToAll(collective_) && JoinResults(elements)) return std::move(views_);
    for (int i = 0; i < collective_.operand_count(); ++i) {
      views_.recvs.push_back(
          RecvView(variadic ? collective_.shape().element(i) : collective_.shape(), elements[i]));
    }
    return std::move(views_);
  }

 private:
  // For each element of the tuple, the one instruction that takes it, or null.
  std::vector<const HloInstruction*> ResultElements() const {
    std::vector<const HloInstruction*> none(collective_.operand_count());
    std::vector<const HloInstruction*> elements = none;
    if (collective_.is_root()) return none;
    for (const HloUse& use : collective_.uses()) {
      if (use.user->opcode() != HloOpcode::kGetTupleElement ||
          std::exchange(elements[use.user->tuple_index()], use.user) != nullptr) {
        return none;
      }
    }
    return elements;
  }

  std::optional<SideView> View(const ElementOrder& order, const Shape& shape,
                               bool receiving) const {
    const std::optional<int64_t> dimension = BlockDimension(collective_, receiving);
    const std::optional<ElementOrder> blocks =
        dimension ? order.Blocks(shape, *dimension, group_size_) : order;
    const std::optional<BufferView> pattern = blocks ? blocks->ToPattern() : std::nullopt;
    if (!pattern) return std::nullopt;
    return SideView{0, *pattern, pattern->contiguous()};
  }

  // Two axes and a run always do for a dense array.
  SideView DenseView(const Shape& shape, bool receiving) const {
    return View(ElementOrder::Dense(shape), shape, receiving).value_or(SideView());
  }

  // `stored` has the dimensions of the array that `strides` step through.
  std::optional<SideView> FoldedView(const Shape& stored, DimSpan strides, int64_t start,
                                     const Shape& shape, bool receiving) const {
    std::optional<SideView> view = View({shape.type(), stored.dims(), strides}, shape, receiving);
    if (!view || view->pattern.run_bytes() < kMinFoldedRunBytes) return std::nullopt;
    view->offset = start * ByteWidth(shape.type());
    view->whole = false;
    return view;
  }

  bool MayFold(const HloInstruction* instruction, HloOpcode opcode) const {
    return instruction != nullptr && instruction->opcode() == opcode && !taken_[instruction->id()];
  }

  // Arrays that may be packed stay dense. The blocks of an all-to-all are never packed.
  bool WorthFolding(const Shape& shape) const {
    return shape.byte_size() > MaxPackedBytes(collective_) || collective_.operand_count() == 1 ||
           IsTupleAllToAll(collective_);
  }

  SideView SendView(const HloInstruction& operand) {
    const HloInstruction* source = &operand;
    while (source->opcode() == HloOpcode::kReshape && OnlyUser(*source) != nullptr) {
      source = source->operand(0);
    }
    std::optional<SideView> view;
    if (WorthFolding(operand.shape()) && OnlyUser(*source) != nullptr) {
      view = FoldSource(*source, operand.shape());
    }
    if (!view) return DenseView(operand.shape(), false);
    views_.folded.push_back(source);
    return *view;
  }

  std::optional<SideView> FoldSource(const HloInstruction& source, const Shape& shape) const {
    if (!MayFold(&source, HloOpcode::kTranspose) && !MayFold(&source, HloOpcode::kSlice)) {
      return std::nullopt;
    }
    Dims strides = RowMajorStrides(source.operand(0)->shape().dims());
    int64_t start = 0;
    if (source.opcode() == HloOpcode::kTranspose) {
      strides = SelectDims(strides, source.dimensions());
    } else {
      for (size_t i = 0; i < strides.size(); ++i) {
        start += strides[i] * source.slice().starts[i];
        if (source.shape().dim(i) > 1) strides[i] *= source.slice().strides[i];
      }
    }
    return FoldedView(source.shape(), strides, start, shape, false);
  }

  static const HloInstruction* UserPastReshapes(const HloInstruction*& last) {
    while (last != nullptr) {
      const HloInstruction* user = OnlyUser(*last);
      if (user == nullptr || user->opcode() != HloOpcode::kReshape) return user;
      last = user;
    }
    return nullptr;
  }

  SideView RecvView(const Shape& shape, const HloInstruction* element) {
    const HloInstruction* user = UserPastReshapes(element);
    if (WorthFolding(shape) && MayFold(user, HloOpcode::kTranspose)) {
      const Dims strides =
          SelectDims(RowMajorStrides(user->shape().dims()), InversePermutation(user->dimensions()));
      if (const auto view = FoldedView(element->shape(), strides, 0, shape, true)) {
        views_.folded.push_back(user);
        return *view;
      }
    }
    return DenseView(shape, true);
  }

  // Whether all the results, and nothing else, go into one concatenate that can be folded.
  bool JoinResults(std::vector<const HloInstruction*> parts) {
    const HloInstruction* join = UserPastReshapes(parts[0]);
    if (!MayFold(join, HloOpcode::kConcatenate) || join->operand_count() != parts.size()) {
      return false;
    }
    const Dims strides = RowMajorStrides(join->shape().dims());
    const int64_t dimension = join->dimensions()[0];
    std::vector<SideView> recvs;
    for (const HloInstruction*& part : parts) {
      if (UserPastReshapes(part) != join) return false;
      const int64_t start =
          part->uses()[0].operand_index * part->shape().dim(dimension) * strides[dimension];
      const auto view = FoldedView(part->shape(), strides, start, part->shape(), true);
      if (!view) return false;
      recvs.push_back(*view);
    }
    views_.recvs = std::move(recvs);
    views_.joined = true;
    views_.folded.push_back(join);
    return true;
  }

  const HloInstruction& collective_;
  const int64_t group_size_;
  const std::vector<bool>& taken_;
  CollectiveViews views_;
};

}  // namespace

void ExposeFoldableInstructions(HloComputation& computation) {
  for (HloInstruction* fusion : computation.instructions()) {
    if (fusion->opcode() == HloOpcode::kFusion && IsOneMoveAmongReshapes(*fusion->to_apply())) {
      computation.Replace(fusion,
                          CopyBody(*fusion->to_apply(), fusion->operands(), computation, fusion));
    }
  }
}

// Only a packed all-reduce needs no second buffer, which a larger limit would make costly.
int64_t MaxPackedBytes(const HloInstruction& collective) {
  return collective.opcode() == HloOpcode::kAllReduce ? 16 << 10 : 4 << 10;
}

bool IsTupleAllToAll(const HloInstruction& instruction) {
  return instruction.opcode() == HloOpcode::kAllToAll && instruction.dimensions().empty();
}

CollectiveViews PlanViews(const HloInstruction& collective, int64_t group_size,
                          const std::vector<bool>& taken) {
  return ViewPlanner(collective, group_size, taken).Run();
}

}  // namespace xla_like::runtime
