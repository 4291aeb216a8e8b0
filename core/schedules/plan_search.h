// Finds the cheapest plan by the cost model.

#ifndef XLA_LIKE_CORE_SCHEDULES_PLAN_SEARCH_H_
#define XLA_LIKE_CORE_SCHEDULES_PLAN_SEARCH_H_

#include <cstdint>
#include <optional>

#include "xla_like/core/schedules/plan.h"

namespace xla_like::schedules {

// What `--algorithm` asks for.
struct Preference {
  enum class Form : uint8_t {
    kAny,
    kFlat,       // `algorithm` over all ranks.
    kHierarchy,  // Nested, with `algorithm`, if there is one, on the outermost axis.
    kShards,     // The same, with one kind of nesting.
    kLeaders,
    kMesh,   // Dimension by dimension, along chains to one rank and back.
    kTorus,  // Dimension by dimension, in shares around rings.
  };

  Form form = Form::kAny;
  const Algorithm* algorithm = nullptr;
};

// Which groups must fold their members in order.
enum class Order : uint8_t {
  kNone,
  kSmallGroups,  // Those in which that costs next to nothing. The plan is nested if it can be.
  kAllGroups,    // Likewise nested.
  kRanks,        // The plan is flat.
};

// Nothing if the preference does not serve this operation.
std::optional<Plan> FindPlan(const Topology& topology, const Problem& problem,
                             const Payload& payload, const Preference& preference, Order order);

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_PLAN_SEARCH_H_
