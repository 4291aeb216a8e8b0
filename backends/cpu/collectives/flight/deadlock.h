// Finds ranks that wait for one another across cliques or lanes, where no signatures meet.
//
// The logs need not be from one moment. A need names the version at which the needed rank had not
// issued its part, and counts only against that rank's log of the same version. So each step of a
// cycle says "this ends only after that", which no delay can make false.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_DEADLOCK_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_DEADLOCK_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/flight/bulletin.h"

namespace xla_like::flight {

// The logs that `own` waits for, directly or not, and those that wait in the same processes,
// nearest first. It comes first itself.
std::vector<const Log*> AwaitedLogs(const Log& own, const Logs& logs);

// An error that shows every side, if `own` can never go on, or if it and another rank have each
// issued a shared collective that the other has not.
absl::Status FindDeadlock(const Log& own, const Logs& logs);

// Whether `status` came from FindDeadlock, here or on a peer.
bool IsDeadlock(const absl::Status& status);

// Whom `entry` waits for, and whom they do in turn: "rank 1, which waits for rank 2".
std::string DescribeDelay(const Entry& entry, const Logs& logs);

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_DEADLOCK_H_
