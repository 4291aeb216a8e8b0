#include "xla_like/simulator/program/step_costs.h"

#include <algorithm>
#include <utility>

#include "xla_like/core/status.h"
#include "xla_like/runtime/grouping_table.h"

namespace xla_like::simulator {
namespace {

using runtime::kNone;

bool JoinsPairs(OperationKind kind) {
  return kind == OperationKind::kPermute || IsPointToPoint(kind);
}

// The sizes of a ragged all-to-all are data, so it counts as one that spreads its whole input.
Request RequestOf(const runtime::Communication& communication, int group_size) {
  OperationKind kind = communication.kind;
  int64_t bytes = 0;
  for (const runtime::ValueView& view :
       kind == OperationKind::kRecv ? communication.recvs : communication.sends) {
    bytes += view.pattern.bytes();
  }
  if (kind == OperationKind::kRaggedAllToAll) kind = OperationKind::kAllToAll;
  if (kind == OperationKind::kRecv) kind = OperationKind::kSend;
  const bool splits = kind == OperationKind::kAllToAll || kind == OperationKind::kReduceScatter;
  const int64_t width = ByteWidth(communication.type);
  return {kind, CeilDiv(bytes / width, int64_t{splits ? group_size : 1}), width};
}

bool InvolvesEveryRank(const runtime::Grouping& grouping, OperationKind kind) {
  return !IsPointToPoint(kind) &&
         std::ranges::all_of(grouping.members, [&](const runtime::Grouping::Member& member) {
           return JoinsPairs(kind) ? member.source != kNone || member.target != kNone
                                   : member.clique != kNone;
         });
}

}  // namespace

absl::Status StepCosts::Price(const runtime::Plan& plan, const Machine& machine,
                              const CollectivePricer& pricer, int home) {
  std::vector<std::vector<KernelCost>> kernels = PriceKernels(plan, machine, home);
  for (size_t routine = 0; routine < kernels.size(); ++routine) {
    std::vector<StepCost>& costs = steps_.emplace_back();
    double seconds = 0;
    for (const runtime::Step& step : plan.routines[routine].steps) {
      StepCost cost{std::move(kernels[routine][costs.size()])};
      if (step.communication() != nullptr) {
        XL_ASSIGN_OR_RETURN(cost.communication, PriceCommunication(plan, step, pricer));
      }
      seconds += RoughSeconds(step, cost);
      costs.push_back(std::move(cost));
    }
    rough_seconds_.push_back(seconds);
  }
  return absl::OkStatus();
}

bool StepCosts::all_ranks_communicate_alike() const {
  return std::ranges::all_of(priced_,
                             [](const auto& entry) { return entry.second.involves_every_rank; });
}

absl::StatusOr<const PricedCommunication*> StepCosts::PriceCommunication(
    const runtime::Plan& plan, const runtime::Step& step, const CollectivePricer& pricer) {
  const int32_t index = step.communication()->grouping;
  const runtime::Grouping& grouping = plan.groupings[index];
  const Request request =
      RequestOf(*step.communication(), plan.cliques[grouping.cliques[0]].size());
  const auto [entry, is_new] =
      priced_.try_emplace({index, request.kind, request.count, request.width});
  PricedCommunication& priced = entry->second;
  if (!is_new) return &priced;
  priced.request = request;
  priced.involves_every_rank = InvolvesEveryRank(grouping, request.kind);
  if (JoinsPairs(request.kind)) {
    priced.cost = pricer.PricePairs(PairsOf(plan, grouping), request);
    return &priced;
  }
  if (!groups_.contains(index)) {
    std::vector<const CliqueKey*> cliques;
    cliques.reserve(grouping.cliques.size());
    for (int32_t clique : grouping.cliques) cliques.push_back(&plan.cliques[clique]);
    groups_[index] = std::make_shared<Groups>(Groups::Place(cliques, pricer.topology()));
  }
  priced.groups = groups_[index];
  absl::StatusOr<CollectiveCost> cost = pricer.Price(*priced.groups, request);
  XL_RETURN_IF_ERROR(ErrorAt(*step.instruction, cost.status()));
  priced.cost = *std::move(cost);
  return &priced;
}

double StepCosts::RoughSeconds(const runtime::Step& step, const StepCost& cost) const {
  if (const auto* loop = std::get_if<runtime::WhileAction>(&step.action)) {
    const int64_t trips = loop->trip_count == kNone ? 1 : loop->trip_count;
    return trips * (rough_seconds_[loop->condition] + rough_seconds_[loop->body]);
  }
  const KernelCost& kernel = cost.kernel;
  double seconds =
      std::max({kernel.unit.seconds, kernel.home.seconds, kernel.other_memory.seconds});
  if (const auto* choice = std::get_if<runtime::ConditionalAction>(&step.action)) {
    for (int32_t branch : choice->branches) seconds = std::max(seconds, rough_seconds_[branch]);
  }
  return seconds + kernel.latency_seconds +
         (cost.communication == nullptr ? 0 : cost.communication->cost.seconds());
}

}  // namespace xla_like::simulator
