// Checks a module before anything relies on it.

#ifndef XLA_LIKE_HLO_VERIFIER_H_
#define XLA_LIKE_HLO_VERIFIER_H_

#include "absl/status/status.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// In a module that passes, every shape follows from the operands and attributes, every attribute
// is in range, every group fits `grid`, and the limits of size_limits.h hold.
absl::Status VerifyModule(const HloModule& module, DeviceGrid grid);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_VERIFIER_H_
