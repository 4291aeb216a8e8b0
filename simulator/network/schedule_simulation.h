// Runs the runtime's schedules as discrete events: frames in place of data.

#ifndef XLA_LIKE_SIMULATOR_NETWORK_SCHEDULE_SIMULATION_H_
#define XLA_LIKE_SIMULATOR_NETWORK_SCHEDULE_SIMULATION_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/core/schedules/plan.h"
#include "xla_like/simulator/network/collective_cost.h"
#include "xla_like/simulator/network/links.h"

namespace xla_like::simulator {

// One group's operation.
struct ScheduledGroup {
  schedules::Plan plan;
  schedules::Problem problem;      // But for its rank.
  std::span<const int> positions;  // By rank. Empty if the group is all the positions, in order.
  double element_bytes = 1;
};

// Folds the axes along which both the links and the declared symmetry of `plan` repeat. `axes` are
// those that the group spans.
void FoldSymmetricAxes(const schedules::Plan& plan, OperationKind kind, std::vector<Wires>& axes);

// All groups begin at once. Each strand runs its steps in order, and a step takes no time once its
// frames are there. ResourceExhausted, at once if it can tell, if there are over `max_steps`.
absl::StatusOr<CollectiveCost> SimulateSchedules(std::vector<Wires> axes,
                                                 std::span<const ScheduledGroup> groups,
                                                 int64_t max_steps);

// All frames leave at once.
CollectiveCost SimulateFrames(std::vector<Wires> axes, std::span<const Links::Frame> frames);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_NETWORK_SCHEDULE_SIMULATION_H_
