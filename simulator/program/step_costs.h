// What each step of a plan would cost if it ran alone.

#ifndef XLA_LIKE_SIMULATOR_PROGRAM_STEP_COSTS_H_
#define XLA_LIKE_SIMULATOR_PROGRAM_STEP_COSTS_H_

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/runtime/plan.h"
#include "xla_like/simulator/compute/roofline.h"
#include "xla_like/simulator/network/collective_pricer.h"

namespace xla_like::simulator {

// A collective, send or receive. Steps that differ only in their buffers share one.
struct PricedCommunication {
  Request request;
  std::shared_ptr<const Groups> groups;  // Null for pairs of ranks.
  CollectiveCost cost;
  bool involves_every_rank = true;
};

struct StepCost {
  KernelCost kernel;
  const PricedCommunication* communication = nullptr;
};

class StepCosts {
 public:
  // `home` is the memory that holds the arguments.
  absl::Status Price(const runtime::Plan& plan, const Machine& machine,
                     const CollectivePricer& pricer, int home);

  const StepCost& At(int routine, int step) const { return steps_[routine][step]; }
  // Its steps one after another, with each conditional's dearest branch, and a loop once unless its
  // count is fixed.
  double RoughSeconds(int routine) const { return rough_seconds_[routine]; }
  bool all_ranks_communicate_alike() const;

 private:
  absl::StatusOr<const PricedCommunication*> PriceCommunication(const runtime::Plan& plan,
                                                                const runtime::Step& step,
                                                                const CollectivePricer& pricer);
  double RoughSeconds(const runtime::Step& step, const StepCost& cost) const;

  std::vector<std::vector<StepCost>> steps_;
  std::vector<double> rough_seconds_;
  std::map<int32_t, std::shared_ptr<const Groups>> groups_;  // By grouping.
  std::map<std::tuple<int32_t, OperationKind, int64_t, int64_t>, PricedCommunication> priced_;
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_PROGRAM_STEP_COSTS_H_
