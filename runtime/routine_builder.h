// Collects the values and steps of one routine.

#ifndef XLA_LIKE_RUNTIME_ROUTINE_BUILDER_H_
#define XLA_LIKE_RUNTIME_ROUTINE_BUILDER_H_

#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/runtime/buffer_assignment.h"
#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

// `read` is a position among a step's reads.
struct ReadAndWrite {
  int32_t read;
  ValueId write;
};

class RoutineBuilder {
 public:
  explicit RoutineBuilder(const HloComputation& computation);

  Routine& routine() { return routine_; }
  int64_t BytesOf(ValueId id) const { return routine_.values[id].bytes; }
  int32_t next_step() const { return static_cast<int32_t>(routine_.steps.size()); }

  // The values of an instruction's leaves. Tuples, reshapes and the like only rearrange these.
  ValueIds& leaves(const HloInstruction& instruction) { return leaves_[instruction.id()]; }
  ValueIds OperandLeaves(const HloInstruction& instruction);

  ValueId NewValue(const Shape& leaf, Location location = {});
  ValueId NewValue(int64_t bytes, int64_t alignment, Location location = {});
  ValueIds NewValues(const Shape& shape);
  // Stands for tokens, and for contexts that nothing reads.
  ValueId nothing() const { return 0; }

  // A read may be overwritten where `allowed` names all the positions of its value.
  void Add(Step step, absl::Span<const ReadAndWrite> allowed = {});
  // Adds the step only when something reads what it writes.
  void Defer(Step step);

  // Copies what cannot be a result where it is, and plans memory and dependencies. `shares` has an
  // entry for each leaf of the root, or none at all.
  absl::StatusOr<Routine> Finish(Sharing sharing, absl::Span<const int32_t> shares, bool reuse);

 private:
  void AddDeferredWriter(ValueId id);
  void SetOverwrites(Step& step, absl::Span<const ReadAndWrite> allowed);

  Routine routine_;
  std::vector<ValueIds> leaves_;  // By instruction.
  std::vector<std::optional<Step>> deferred_;
  std::vector<int32_t> deferred_writers_;  // By value.
  std::vector<int32_t> read_counts_;       // By value; zero between calls.
  std::vector<Step::Overwrite> candidates_;
  int64_t total_bytes_ = 0;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_ROUTINE_BUILDER_H_
