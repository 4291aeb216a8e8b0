#include "xla_like/backends/common/fusion/fusion_pass.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"

namespace xla_like::kernels {
namespace {

// A kernel sees the scalar constants among its own operands without a fusion.
bool IsWorthFusing(const FusionGroup& group) {
  return std::any_of(group.members.begin() + 1, group.members.end(), [](HloInstruction* member) {
    return member->opcode() != HloOpcode::kConstant;
  });
}

class FusionBuilder {
 public:
  FusionBuilder(HloComputation& computation, FusionKind kind)
      : computation_(computation), kind_(kind) {}

  void Build(const FusionGroup& group) {
    HloInstruction* root = group.members[0];
    fused_ = computation_.parent()->AddComputation(absl::StrCat("fused_", root->name()));
    operands_.clear();
    copies_.resize(computation_.id_limit());
    std::for_each(group.members.rbegin(), group.members.rend(),
                  [this](const HloInstruction* member) { Clone(*member); });

    Instructions roots = {root};
    roots.insert(roots.end(), group.other_roots.rbegin(), group.other_roots.rend());
    fused_->set_root(roots.size() == 1 ? copies_[root->id()] : AddTuple(roots));
    HloOp fusion = {.opcode = HloOpcode::kFusion,
                    .shape = fused_->root()->shape(),
                    .operands = operands_,
                    .called = {fused_},
                    .attributes = kind_};
    if (roots.size() == 1) return root->Reset(std::move(fusion));
    ReplaceRoots(roots, computation_.Add(std::move(fusion), root));
  }

 private:
  HloInstruction* AddParameter(HloInstruction* operand) {
    operands_.push_back(operand);
    HloInstruction* parameter = fused_->AddParameter(operand->shape());
    parameter->set_name(operand->name());
    return parameter;
  }

  void Clone(const HloInstruction& member) {
    Instructions operands;
    for (HloInstruction* operand : member.operands()) {
      HloInstruction*& copy = copies_[operand->id()];
      if (copy == nullptr || copy->parent() != fused_) copy = AddParameter(operand);
      // The array that is updated comes from memory, even if the fusion computes it too.
      const bool is_updated = member.opcode() == HloOpcode::kDynamicUpdateSlice && operands.empty();
      const bool is_computed = copy->opcode() != HloOpcode::kParameter;
      operands.push_back(is_updated && is_computed ? AddParameter(operand) : copy);
    }
    copies_[member.id()] = fused_->AddClone(member, operands);
  }

  HloInstruction* AddTuple(const Instructions& roots) {
    HloOp tuple = {.opcode = HloOpcode::kTuple};
    std::vector<Shape> shapes;
    for (const HloInstruction* root : roots) {
      tuple.operands.push_back(copies_[root->id()]);
      shapes.push_back(root->shape());
    }
    tuple.shape = Shape::Tuple(std::move(shapes));
    return fused_->Add(std::move(tuple));
  }

  void ReplaceRoots(const Instructions& roots, HloInstruction* fusion) {
    fusion->InheritFrom(*roots[0]);
    fusion->set_name(absl::StrCat(roots[0]->name(), ".fusion"));
    for (int64_t i = 0; i < roots.size(); ++i) {
      HloInstruction* element = computation_.Add({.opcode = HloOpcode::kGetTupleElement,
                                                  .shape = roots[i]->shape(),
                                                  .operands = {fusion},
                                                  .index = i},
                                                 roots[0]);
      element->InheritFrom(*roots[i]);
      roots[i]->ReplaceAllUsesWith(element);
    }
  }

  HloComputation& computation_;
  const FusionKind kind_;
  HloComputation* fused_ = nullptr;
  Instructions operands_;
  std::vector<HloInstruction*> copies_;  // By id: its stand-in in the last fusion that had one.
};

}  // namespace

void FormFusions(HloComputation& computation, const FusionRules& rules) {
  FuseGroups(computation, PlanFusions(computation, rules), FusionKind::kLoop);
}

void FuseGroups(HloComputation& computation, const std::vector<FusionGroup>& groups,
                FusionKind kind) {
  std::vector<bool> is_fused(computation.id_limit());
  FusionBuilder builder(computation, kind);
  // From last to first, so that a member is copied before it can become a fusion itself.
  for (const FusionGroup& group : groups) {
    if (!IsWorthFusing(group)) continue;
    for (const HloInstruction* member : group.members) is_fused[member->id()] = true;
    builder.Build(group);
  }
  is_fused.resize(computation.id_limit());
  for (HloInstruction* next = computation.last(); next != nullptr;) {
    HloInstruction* instruction = std::exchange(next, next->previous());
    if (is_fused[instruction->id()] && instruction->uses().empty() && !instruction->is_root()) {
      computation.Remove(instruction);
    }
  }
}

}  // namespace xla_like::kernels
