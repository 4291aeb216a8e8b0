// Finds, without running a module, where its ranks would wait for one another in vain.

#ifndef XLA_LIKE_HLO_ANALYSIS_DEADLOCKS_H_
#define XLA_LIKE_HLO_ANALYSIS_DEADLOCKS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// Messages name the ranks and instructions, and point into the module's text.
struct DeadlockReport {
  // FailedPrecondition if no arguments let the module run to its end.
  absl::Status certain;
  // What depends on the arguments, or on how early the runtime waits. Empty after a certain one.
  std::vector<std::string> possible;
  // False if some of the program was too long to follow.
  bool complete = true;
};

// The module has been verified for `grid`, and has been through the required passes. The time is
// linear in its size, plus a bounded amount for the loops and the ranks.
DeadlockReport FindDeadlocks(const HloModule& module, DeviceGrid grid);

// The report's `certain`, for less work.
absl::Status FindCertainDeadlock(const HloModule& module, DeviceGrid grid);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_ANALYSIS_DEADLOCKS_H_
