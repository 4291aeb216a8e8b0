#include <algorithm>

#include "xla_like/hlo/module.h"

namespace xla_like {
namespace {

// Each edge is listed at both its ends, and each entry knows the place of the other, so that an
// edge is removed in O(1).
struct EdgeList {
  std::vector<HloInstruction*> ends;
  std::vector<size_t> places_at_end;
};

constexpr int kPredecessors = 0;
constexpr int kSuccessors = 1;

}  // namespace

bool IsInPlacePermute(const HloOp& op) {
  return SynchronousOpcode(op.opcode) == HloOpcode::kCollectivePermute && !op.dimensions.empty();
}

struct HloInstruction::ControlEdges {
  EdgeList lists[2];
};

HloInstruction::HloInstruction(HloOp op, HloComputation* parent, int32_t id)
    : op_(std::move(op)), parent_(parent), id_(id), name_(HloOpcodeName(op_.opcode)) {
  AttachOperands();
}

HloInstruction::~HloInstruction() = default;

bool HloInstruction::is_root() const { return parent_->root() == this; }

const Annotations& HloInstruction::annotations() const {
  static const Annotations* const kNone = new Annotations;
  return annotations_ ? *annotations_ : *kNone;
}

void HloInstruction::set_annotations(Annotations annotations) {
  annotations_ = std::make_shared<const Annotations>(std::move(annotations));
}

void HloInstruction::InheritFrom(const HloInstruction& origin) {
  name_ = origin.name_;
  position_ = origin.position_;
  annotations_ = origin.annotations_;
}

void HloInstruction::AttachOperand(int32_t index) {
  auto& uses = op_.operands[index]->uses_;
  use_slots_[index] = static_cast<int32_t>(uses.size());
  uses.push_back({this, index});
}

void HloInstruction::DetachOperand(int32_t index) {
  auto& uses = op_.operands[index]->uses_;
  const HloUse moved = uses.back();
  uses[use_slots_[index]] = moved;
  moved.user->use_slots_[moved.operand_index] = use_slots_[index];
  uses.pop_back();
}

void HloInstruction::AttachOperands() {
  use_slots_.resize(op_.operands.size());
  for (int32_t i = 0; i < operand_count(); ++i) AttachOperand(i);
}

void HloInstruction::DetachOperands() {
  for (int32_t i = 0; i < operand_count(); ++i) DetachOperand(i);
  op_.operands.clear();
}

void HloInstruction::SetOperand(int64_t index, HloInstruction* operand) {
  DetachOperand(index);
  op_.operands[index] = operand;
  AttachOperand(index);
}

void HloInstruction::Reset(HloOp op) {
  DetachOperands();
  op_ = std::move(op);
  AttachOperands();
}

void HloInstruction::ReplaceAllUsesWith(HloInstruction* replacement) {
  if (replacement == this) return;
  // From the back, since removing a use moves the last one into its place.
  for (size_t i = uses_.size(); i-- > 0;) {
    const HloUse use = uses_[i];
    if (use.user != replacement) use.user->SetOperand(use.operand_index, replacement);
  }
  if (is_root()) parent_->set_root(replacement);
}

InstructionSpan HloInstruction::control_predecessors() const {
  return control_ ? InstructionSpan(control_->lists[kPredecessors].ends) : InstructionSpan();
}

InstructionSpan HloInstruction::control_successors() const {
  return control_ ? InstructionSpan(control_->lists[kSuccessors].ends) : InstructionSpan();
}

void HloInstruction::AddControlPredecessor(HloInstruction* predecessor) {
  if (predecessor == this) return;
  for (HloInstruction* end : {this, predecessor}) {
    if (!end->control_) end->control_ = std::make_unique<ControlEdges>();
  }
  EdgeList& here = control_->lists[kPredecessors];
  EdgeList& there = predecessor->control_->lists[kSuccessors];
  const bool exists = here.ends.size() < there.ends.size()
                          ? std::ranges::count(here.ends, predecessor) > 0
                          : std::ranges::count(there.ends, this) > 0;
  if (exists) return;
  here.places_at_end.push_back(there.ends.size());
  there.places_at_end.push_back(here.ends.size());
  here.ends.push_back(predecessor);
  there.ends.push_back(this);
}

void HloInstruction::DropControlEdges() {
  if (!control_) return;
  for (int side : {kPredecessors, kSuccessors}) {
    const EdgeList& here = control_->lists[side];
    for (size_t i = 0; i < here.ends.size(); ++i) {
      EdgeList& there = here.ends[i]->control_->lists[1 - side];
      const size_t place = here.places_at_end[i];
      there.ends[place] = there.ends.back();
      there.places_at_end[place] = there.places_at_end.back();
      there.ends[place]->control_->lists[side].places_at_end[there.places_at_end[place]] = place;
      there.ends.pop_back();
      there.places_at_end.pop_back();
    }
  }
  control_.reset();
}

}  // namespace xla_like
