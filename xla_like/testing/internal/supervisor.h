// Starts a job's threads or processes, and sees to it that they end.

#ifndef XLA_LIKE_TESTING_INTERNAL_SUPERVISOR_H_
#define XLA_LIKE_TESTING_INTERNAL_SUPERVISOR_H_

#include "xla_like/testing/ranks.h"

namespace xla_like::test::internal {

// With `errors_end_job`, one rank's error or crash stops the others too.
Outcome Supervise(const Job& job, const RankBody& body, bool errors_end_job);

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_SUPERVISOR_H_
