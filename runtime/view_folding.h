// Finds the transposes, slices and concatenates next to a collective that need no pass over memory,
// because the collective can read or write through a strided view instead.

#ifndef XLA_LIKE_RUNTIME_VIEW_FOLDING_H_
#define XLA_LIKE_RUNTIME_VIEW_FOLDING_H_

#include <cstdint>
#include <vector>

#include "xla_like/core/buffer_view.h"
#include "xla_like/hlo/module.h"

namespace xla_like::runtime {

// Copying arrays up to this size costs less than a message, so a variadic collective packs them.
int64_t MaxPackedBytes(const HloInstruction& collective);

// The bytes that a collective sends from one operand, or receives into one result.
struct SideView {
  int64_t offset = 0;
  BufferView pattern;
  bool whole = true;  // The pattern is all of its value, in order.
};

struct CollectiveViews {
  std::vector<SideView> sends, recvs;  // One for each operand.
  // The results are parts of one array, the folded concatenate.
  bool joined = false;
  // These instructions become aliases of their first operand.
  std::vector<const HloInstruction*> folded;
};

// Takes apart the fusions that are only reshapes around one such instruction. A reshape is free, so
// this costs nothing, and PlanViews can then see the instruction.
void ExposeFoldableInstructions(HloComputation& computation);

bool IsTupleAllToAll(const HloInstruction& instruction);

// Leaves alone the instructions whose ids are set in `taken`.
CollectiveViews PlanViews(const HloInstruction& collective, int64_t group_size,
                          const std::vector<bool>& taken);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_VIEW_FOLDING_H_
