// Gives every value of a routine its location.

#ifndef XLA_LIKE_RUNTIME_BUFFER_ASSIGNMENT_H_
#define XLA_LIKE_RUNTIME_BUFFER_ASSIGNMENT_H_

#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

// What to do about Routine::Result::shares.
enum class Sharing : uint8_t {
  kRequired,    // Make each given pair safe, with a final copy if need be: donation.
  kIfSafe,      // Keep the given pairs that are safe without a copy: loop state.
  kDiscovered,  // Find the pairs where a result is a parameter updated in place: branches.
};

// Parameters and constants have their locations already, and each result is a temporary of its own.
// Sets the other locations, `temporary_bytes`, and each step's `needed_at` where it has none.
// Without `reuse`, no two values share memory but for what `kRequired` demands.
void AssignBuffers(Routine& routine, Sharing sharing, bool reuse);

// A step that copies one whole value to another.
Step MakeCopyStep(const Routine& routine, const HloInstruction& origin, ValueId from, ValueId to);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_BUFFER_ASSIGNMENT_H_
