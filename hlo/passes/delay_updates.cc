// An update can overwrite its array only if it is the last to read it. Otherwise the whole array is
// copied, which in a loop costs far more than the update.

#include <utility>

#include "xla_like/hlo/passes/passes.h"

namespace xla_like {
namespace {

bool IsUpdate(const HloInstruction& x) {
  return x.opcode() == HloOpcode::kDynamicUpdateSlice ||
         (x.opcode() == HloOpcode::kScatter && x.operand_count() == 3);
}

class Scheduler {
 public:
  explicit Scheduler(const HloComputation& computation) : facts_(computation.id_limit()) {
    for (HloInstruction* x : computation.instructions()) facts_[x->id()].readers = x->uses().size();
    for (HloInstruction* x : computation.instructions()) Visit(x);
    for (HloInstruction* x : computation.instructions()) Place(x);
  }

  const std::vector<HloInstruction*>& order() const { return order_; }

 private:
  struct Facts {
    bool placed = false;
    int64_t readers = 0;                // Uses that are not yet placed.
    HloInstruction* waiting = nullptr;  // An update of this array that is held back.
  };

  void Visit(HloInstruction* x) {
    Facts* array = IsUpdate(*x) ? &facts_[x->operand(0)->id()] : nullptr;
    if (array != nullptr && array->waiting == nullptr && (array->readers > 1 || !array->placed)) {
      array->waiting = x;
    } else {
      Place(x);
    }
  }

  // After any updates that it needs, and before those that waited for it.
  void Place(HloInstruction* start) {
    Instructions stack = {start};
    while (!stack.empty()) {
      HloInstruction* x = stack.back();
      const size_t depth = stack.size();
      for (HloInstruction* operand : facts_[x->id()].placed ? InstructionSpan() : x->operands()) {
        if (!facts_[operand->id()].placed) stack.push_back(operand);
      }
      if (stack.size() > depth) continue;
      stack.pop_back();
      if (std::exchange(facts_[x->id()].placed, true)) continue;
      order_.push_back(x);
      Release(facts_[x->id()], stack);
      for (const HloInstruction* operand : x->operands()) {
        --facts_[operand->id()].readers;
        Release(facts_[operand->id()], stack);
      }
    }
  }

  static void Release(Facts& array, Instructions& stack) {
    if (array.readers == 1 && array.waiting != nullptr) stack.push_back(array.waiting);
  }

  std::vector<Facts> facts_;  // By id.
  std::vector<HloInstruction*> order_;
};

}  // namespace

absl::Status DelayUpdates(HloModule& module, const PassContext& /*context*/) {
  for (HloComputation* computation : module.Computations()) {
    computation->SetOrder(Scheduler(*computation).order());
  }
  return absl::OkStatus();
}

}  // namespace xla_like
