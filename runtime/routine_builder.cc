#include "xla_like/runtime/routine_builder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/runtime/dependencies.h"
#include "xla_like/runtime/step_order.h"

namespace xla_like::runtime {

RoutineBuilder::RoutineBuilder(const HloComputation& computation)
    : leaves_(computation.id_limit()) {
  routine_.computation = &computation;
  routine_.steps.reserve(computation.instruction_count());
  NewValue(0, 1, {Space::kConstant});
}

ValueIds RoutineBuilder::OperandLeaves(const HloInstruction& instruction) {
  ValueIds all;
  for (const HloInstruction* operand : instruction.operands()) {
    all.insert(all.end(), leaves(*operand).begin(), leaves(*operand).end());
  }
  return all;
}

ValueId RoutineBuilder::NewValue(const Shape& leaf, Location location) {
  return NewValue(leaf.byte_size(), leaf.is_array() ? ByteWidth(leaf.type()) : 1, location);
}

ValueId RoutineBuilder::NewValue(int64_t bytes, int64_t alignment, Location location) {
  total_bytes_ = std::min(total_bytes_ + bytes, kMaxPlannedBytes);
  routine_.values.push_back({bytes, alignment, location});
  deferred_writers_.push_back(kNone);
  read_counts_.push_back(0);
  return static_cast<ValueId>(routine_.values.size() - 1);
}

ValueIds RoutineBuilder::NewValues(const Shape& shape) {
  if (!shape.is_tuple()) return {NewValue(shape)};
  ValueIds ids;
  for (const Shape& leaf : shape.Leaves()) ids.push_back(NewValue(leaf));
  return ids;
}

void RoutineBuilder::SetOverwrites(Step& step, absl::Span<const ReadAndWrite> allowed) {
  std::vector<Step::Overwrite>& pairs = candidates_;
  pairs.clear();
  for (const auto [read, write] : allowed) {
    const Value& from = routine_.values[step.reads[read]];
    const Value& to = routine_.values[write];
    // A caller that passes one buffer as a parameter and as a result aligns it for both.
    const bool aligned = from.alignment == to.alignment || from.location.space == Space::kParameter;
    if (from.bytes == to.bytes && aligned) {
      pairs.push_back({step.reads[read], write});
    }
  }
  std::sort(pairs.begin(), pairs.end());
  for (ValueId id : step.reads) ++read_counts_[id];
  for (auto first = pairs.begin(); first != pairs.end();) {
    auto last = std::upper_bound(first, pairs.end(), *first);
    if (last - first == read_counts_[first->from]) step.overwrites.push_back(*first);
    first = last;
  }
  for (ValueId id : step.reads) read_counts_[id] = 0;
}

void RoutineBuilder::Add(Step step, absl::Span<const ReadAndWrite> allowed) {
  for (ValueId id : step.reads) AddDeferredWriter(id);
  if (!allowed.empty()) SetOverwrites(step, allowed);
  routine_.communicates |= step.ordered;
  routine_.steps.push_back(std::move(step));
}

void RoutineBuilder::Defer(Step step) {
  for (ValueId id : step.writes) deferred_writers_[id] = static_cast<int32_t>(deferred_.size());
  deferred_.emplace_back(std::move(step));
}

void RoutineBuilder::AddDeferredWriter(ValueId id) {
  if (deferred_writers_[id] == kNone) return;
  if (std::optional<Step> step = std::exchange(deferred_[deferred_writers_[id]], std::nullopt)) {
    Add(*std::move(step));
  }
}

absl::StatusOr<Routine> RoutineBuilder::Finish(Sharing sharing, absl::Span<const int32_t> shares,
                                               bool reuse) {
  const HloInstruction& root = *routine_.computation->root();
  std::vector<bool> is_result(routine_.values.size());
  for (ValueId id : leaves(root)) {
    Routine::Result& result = routine_.results.emplace_back();
    if (!shares.empty()) result.shares = shares[routine_.results.size() - 1];
    const Value value = routine_.values[id];
    if (value.bytes == 0 ||
        (sharing == Sharing::kIfSafe && id == routine_.parameters[result.shares].value)) {
      continue;
    }
    AddDeferredWriter(id);
    result.value = id;
    if (value.location.space != Space::kTemporary || is_result[id]) {
      result.value = NewValue(value.bytes, value.alignment);
      Add(MakeCopyStep(routine_, root, id, result.value));
    }
    is_result[id] = true;
  }
  if (total_bytes_ >= kMaxPlannedBytes) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the arrays of computation \"", routine_.computation->name(), "\" exceed 2^60 bytes"));
  }
  for (const Step& step : routine_.steps) {
    for (ValueId id : step.reads) {
      const Location& location = routine_.values[id].location;
      if (location.space == Space::kParameter) routine_.parameters[location.index].used = true;
    }
  }
  if (reuse) OrderStepsForMemory(routine_);
  AssignBuffers(routine_, sharing, reuse);
  FindDependencies(routine_);
  return std::move(routine_);
}

}  // namespace xla_like::runtime
