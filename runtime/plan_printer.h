// A plan as text, for people.

#ifndef XLA_LIKE_RUNTIME_PLAN_PRINTER_H_
#define XLA_LIKE_RUNTIME_PLAN_PRINTER_H_

#include <string>

#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

// The devices of each collective's groups, and of its pairs.
std::string PrintGroups(const Plan& plan);
// The memory use, and where each value lives.
std::string PrintBufferPlan(const Plan& plan);
// Each step, with what it reads, writes and waits for.
std::string PrintSteps(const Plan& plan);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_PLAN_PRINTER_H_
