#include "xla_like/runtime/trip_count.h"

#include "xla_like/core/alignment.h"

namespace xla_like::runtime {
namespace {

// Keeps the arithmetic below far from overflow.
constexpr int64_t kLargestValue = int64_t{1} << 60;

// An instruction, seen through fusions, tuples and copies.
class Source {
 public:
  explicit Source(const HloInstruction* instruction, const HloInstruction* fusion = nullptr)
      : instruction_(instruction), fusion_(fusion) {
    if (opcode() == HloOpcode::kFusion) {
      *this = Source(instruction->to_apply()->root(), instruction);
    } else if (opcode() == HloOpcode::kParameter && fusion != nullptr) {
      *this = Source(fusion->operand(instruction->parameter_number()));
    } else if (opcode() == HloOpcode::kCopy) {
      *this = operand(0);
    } else if (opcode() == HloOpcode::kGetTupleElement) {
      if (const auto element = operand(0).Element(instruction->tuple_index())) *this = *element;
    }
  }

  const HloInstruction& instruction() const { return *instruction_; }
  HloOpcode opcode() const { return instruction_->opcode(); }
  Source operand(int64_t index) const { return Source(instruction_->operand(index), fusion_); }

  std::optional<Source> Element(int64_t index) const {
    return opcode() == HloOpcode::kTuple ? std::optional(operand(index)) : std::nullopt;
  }

  // Which element of the loop's state this is.
  std::optional<int64_t> StateIndex() const {
    if (opcode() != HloOpcode::kGetTupleElement || operand(0).opcode() != HloOpcode::kParameter) {
      return std::nullopt;
    }
    return instruction_->tuple_index();
  }

  std::optional<int64_t> Integer() const {
    const Shape& shape = instruction_->shape();
    if (opcode() != HloOpcode::kConstant || !shape.is_array() || !IsInteger(shape.type())) {
      return std::nullopt;
    }
    const int64_t value = instruction_->literal().GetInteger(0);
    const int64_t least = IsSigned(shape.type()) ? -kLargestValue : 0;
    return value >= least && value <= kLargestValue ? std::optional(value) : std::nullopt;
  }

 private:
  const HloInstruction* instruction_;
  const HloInstruction* fusion_;
};

std::optional<int64_t> InitialValue(const HloInstruction& loop, int64_t index) {
  const std::optional<Source> initial = Source(loop.operand(0)).Element(index);
  return initial ? initial->Integer() : std::nullopt;
}

// What each trip adds to an element of the state.
std::optional<int64_t> Increment(const HloInstruction& loop, int64_t index) {
  const std::optional<Source> next = Source(loop.while_body()->root()).Element(index);
  if (!next) return std::nullopt;
  if (next->StateIndex() == index) return 0;
  const bool adds = next->opcode() == HloOpcode::kAdd;
  if (!adds && next->opcode() != HloOpcode::kSubtract) return std::nullopt;
  if (adds && next->operand(1).StateIndex() == index) return next->operand(0).Integer();
  const std::optional<int64_t> amount = next->operand(1).Integer();
  if (!amount || next->operand(0).StateIndex() != index) return std::nullopt;
  return adds ? *amount : -*amount;
}

struct Counter {
  int64_t start, increment;
};

std::optional<Counter> AsCounter(const HloInstruction& loop, const Source& value) {
  if (const std::optional<int64_t> constant = value.Integer()) return Counter{*constant, 0};
  const std::optional<int64_t> index = value.StateIndex();
  if (!index) return std::nullopt;
  const std::optional<int64_t> start = InitialValue(loop, *index);
  if (!start) return std::nullopt;
  const std::optional<int64_t> increment = Increment(loop, *index);
  return increment ? std::optional(Counter{*start, *increment}) : std::nullopt;
}

bool StaysInRange(const Counter& counter, int64_t trips, ElementType type) {
  const __int128 end = counter.start + __int128{counter.increment} * trips;
  const __int128 limit = __int128{1} << (BitWidth(type) - (IsSigned(type) ? 1 : 0));
  return end >= (IsSigned(type) ? -limit : 0) && end < limit;
}

}  // namespace

std::optional<int64_t> KnownTripCount(const HloInstruction& loop) {
  using enum ComparisonDirection;
  const Source test(loop.while_condition()->root());
  if (test.opcode() != HloOpcode::kCompare) return std::nullopt;
  const ComparisonDirection direction = test.instruction().comparison().direction;
  if (direction == kEq || direction == kNe) return std::nullopt;
  const int lesser = direction == kLt || direction == kLe ? 0 : 1;
  const std::optional<Counter> low = AsCounter(loop, test.operand(lesser));
  const std::optional<Counter> high = AsCounter(loop, test.operand(1 - lesser));
  if (!low || !high) return std::nullopt;
  const int64_t gap = high->start - low->start + (direction == kLe || direction == kGe ? 1 : 0);
  if (gap <= 0) return 0;
  const int64_t closing = low->increment - high->increment;
  if (closing <= 0) return std::nullopt;
  const int64_t trips = CeilDiv(gap, closing);
  const ElementType type = test.instruction().operand(0)->shape().type();
  if (!StaysInRange(*low, trips, type) || !StaysInRange(*high, trips, type)) return std::nullopt;
  return trips;
}

}  // namespace xla_like::runtime
