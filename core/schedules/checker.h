// Proves schedules right by running them on symbols.

#ifndef XLA_LIKE_CORE_SCHEDULES_CHECKER_H_
#define XLA_LIKE_CORE_SCHEDULES_CHECKER_H_

#include <span>

#include "absl/status/status.h"
#include "xla_like/core/schedules/schedule.h"

namespace xla_like::schedules {

inline constexpr int kMaxCheckedRanks = 64;

// Runs one collective, with a problem for each rank, and shows that:
//  - every output element ends up with exactly the contributions it should have, once each;
//  - all ranks compute the same expression, rounded once, in rank order if the plan says so;
//  - nothing deadlocks with kFramesInFlight, frames match at both ends, and none is left over;
//  - nothing is overwritten while still needed: a frame under way, or an input that shares the
//    output's memory when `in_place`;
//  - no step leaves its buffer, and no rank passes a barrier before all have entered it.
// Steps run in order and frames arrive in order, so one run stands for every timing.
absl::Status CheckSchedules(const Plan& plan, std::span<const Problem> problems, bool in_place);

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_CHECKER_H_
