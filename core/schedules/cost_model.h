// The latency-bandwidth model by which plans are chosen.

#ifndef XLA_LIKE_CORE_SCHEDULES_COST_MODEL_H_
#define XLA_LIKE_CORE_SCHEDULES_COST_MODEL_H_

#include "xla_like/core/schedules/plan.h"

namespace xla_like::schedules {

// How long `plan`, which supports `problem`, takes on its topology. It is a closed form, the same
// on every rank, and costs nothing for a million of them.
double EstimateSeconds(const Plan& plan, const Problem& problem, const Payload& payload);

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_COST_MODEL_H_
