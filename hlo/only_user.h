// Follows a value that goes to one place.

#ifndef XLA_LIKE_HLO_ONLY_USER_H_
#define XLA_LIKE_HLO_ONLY_USER_H_

#include "xla_like/hlo/module.h"

namespace xla_like {

// Null for a root, and for an instruction with any other number of uses than one.
inline HloInstruction* OnlyUser(const HloInstruction& x) {
  return x.uses().size() == 1 && !x.is_root() ? x.uses()[0].user : nullptr;
}

// Null also for a user of another opcode.
inline HloInstruction* OnlyUser(const HloInstruction& x, HloOpcode opcode) {
  HloInstruction* user = OnlyUser(x);
  return user != nullptr && user->opcode() == opcode ? user : nullptr;
}

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_ONLY_USER_H_
