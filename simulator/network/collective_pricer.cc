#include "xla_like/simulator/network/collective_pricer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "xla_like/core/schedules/selection.h"
#include "xla_like/core/status.h"
#include "xla_like/simulator/machine/machine.h"
#include "xla_like/simulator/network/schedule_simulation.h"
#include "xla_like/simulator/network/switch_reduction.h"
#include "xla_like/simulator/network/wiring.h"

namespace xla_like::simulator {
namespace {

// About ten seconds' worth, and a few hundredths of a second's.
constexpr int64_t kMaxSteps = 60'000'000;
constexpr int64_t kMaxStepsToCompare = 1'000'000;
// Data from or to a root is cut into this many frames, so that it streams along its path.
constexpr int64_t kPipelineFrames = 64;
// If frames were free, selection would have a rank send one to each of a million others.
constexpr int kMostFramesAtOnce = 1000;
constexpr int64_t kUnlimitedElements = int64_t{1} << 58;

// Every rank takes a share in these, so they stay symmetric where the runtime's choice does not.
constexpr const char* kSymmetricFallbacks[] = {"shards", "shards:halving-doubling"};

absl::Status CheckName(const std::string& name) {
  if (name == kInSwitch) return absl::OkStatus();
  const absl::Status status = schedules::AlgorithmSelector::Create(name, false).status();
  return status.ok() ? status : InvalidArgument(status.message(), ", ", kInSwitch);
}

// A group that is no box is taken to be on one switch, with the slowest links that it may use.
schedules::Topology ShapeOf(const Group& group, const std::vector<Wires>& wires) {
  std::vector<schedules::Axis> axes;
  for (size_t i = 0; i < group.box.size(); ++i) {
    axes.push_back(wires[i].axis);
    axes.back().size = group.box[i].length;
    axes.back().wiring = group.box[i].wiring;
  }
  if (axes.empty()) axes.push_back({.size = group.size, .link = wires[0].axis.link});
  for (schedules::Axis& axis : axes) {
    if (axis.wiring != schedules::Wiring::kSwitch) continue;
    axis.link.frame_seconds =
        std::max(axis.link.frame_seconds, axis.link.latency / kMostFramesAtOnce);
  }
  return schedules::Topology::Grid(axes);
}

absl::StatusOr<ScheduledGroup> ScheduleGroup(const std::string& name, const Group& group,
                                             const Request& request,
                                             const std::vector<Wires>& wires) {
  schedules::Problem problem{.kind = request.kind,
                             .num_ranks = group.size,
                             .count = request.count,
                             .frame_elements = kUnlimitedElements};
  if (IsRooted(request.kind)) {
    const schedules::LinkCost& link = wires.back().axis.link;
    const double hidden_by_latency = link.latency * link.bandwidth / request.width;
    problem.peer = group.root;
    problem.frame_elements = std::max<int64_t>(request.count / kPipelineFrames + 1,
                                               std::min<double>(hidden_by_latency, request.count));
  }
  XL_ASSIGN_OR_RETURN(const auto selector, schedules::AlgorithmSelector::Create(name, false));
  const int width = static_cast<int>(request.width);
  schedules::Plan plan = selector.On(ShapeOf(group, wires)).Select(problem, {width, width});
  // Shares that differed by a whole element would keep ranks from repeating one another exactly.
  const double elements = std::max(1.0, request.Bytes(group.size) / width);
  const int halvings =
      IsRooted(request.kind)
          ? 0
          : std::max(0, std::ilogb(0.25 * kUnlimitedElements / group.size / elements));
  problem.count <<= halvings;
  return ScheduledGroup{std::move(plan), problem, group.positions, std::ldexp(width, -halvings)};
}

}  // namespace

absl::StatusOr<CollectivePricer> CollectivePricer::Create(const Machine& machine, Topology topology,
                                                          const std::string& algorithm,
                                                          bool collapse) {
  XL_RETURN_IF_ERROR(CheckName(algorithm));
  for (int i = 0; i < machine.algorithms_size(); ++i) {
    XL_RETURN_IF_ERROR(
        WithContext(CheckName(machine.algorithms(i)), machine.name(), ": algorithms[", i, "]"));
  }
  if (algorithm == kInSwitch && std::ranges::none_of(machine.networks(), &Network::reduces)) {
    return InvalidArgument("the algorithm ", kInSwitch, " needs `reduces: true` in one of the ",
                           "networks of ", machine.name());
  }
  return CollectivePricer(machine, std::move(topology), algorithm, collapse);
}

absl::StatusOr<CollectiveCost> CollectivePricer::Price(const Groups& groups,
                                                       const Request& request) const {
  XL_ASSIGN_OR_RETURN(const auto choice, Choose(groups, request));
  return collapse_ ? choice.second : PriceWith(choice.first, groups, request, {false, kMaxSteps});
}

CollectiveCost CollectivePricer::PricePairs(std::span<const DevicePair> pairs,
                                            const Request& request) const {
  std::vector<Links::Frame> frames;
  frames.reserve(pairs.size());
  for (const auto& [source, target] : pairs) {
    frames.push_back({topology_.PositionOf(source.value()), topology_.PositionOf(target.value()),
                      request.Bytes(1)});
  }
  CollectiveCost cost =
      SimulateFrames(WiresOf(*machine_, topology_, topology_.axes(), request, 1), frames);
  cost.algorithm = "pairwise";
  return cost;
}

std::optional<CollectiveCost> CollectivePricer::Try(const std::string& name, const Groups& groups,
                                                    const Request& request) const {
  if (!name.empty() && !CanRun(name, groups, request.kind)) return std::nullopt;
  absl::StatusOr<CollectiveCost> cost =
      PriceWith(name, groups, request, {true, kMaxStepsToCompare});
  return cost.ok() ? std::optional(*std::move(cost)) : std::nullopt;
}

std::vector<Alternative> CollectivePricer::Compare(const Groups& groups,
                                                   const Request& request) const {
  std::vector<std::string> names = schedules::AlgorithmNames(request.kind);
  names.emplace_back(kInSwitch);
  std::vector<Alternative> alternatives;
  for (const std::string& name : names) {
    if (CanRun(name, groups, request.kind))
      alternatives.push_back({name, Try(name, groups, request)});
  }
  std::ranges::sort(alternatives, {}, [](const Alternative& alternative) {
    return std::pair(
        alternative.cost ? alternative.cost->seconds() : std::numeric_limits<double>::max(),
        alternative.name);
  });
  return alternatives;
}

bool CollectivePricer::CanRun(const std::string& name, const Groups& groups,
                              OperationKind kind) const {
  if (name != kInSwitch) {
    return std::ranges::count(schedules::AlgorithmNames(kind), name.substr(0, name.find(':'))) > 0;
  }
  return (kind == OperationKind::kAllReduce || kind == OperationKind::kBarrier) && groups.repeat &&
         std::ranges::any_of(groups.groups[0].box, [&](const Axis& axis) {
           return axis.length > 1 && machine_->networks(axis.network).reduces();
         });
}

// Always on the collapsed simulation, so that the full one runs the same algorithm.
absl::StatusOr<std::pair<std::string, CollectiveCost>> CollectivePricer::Choose(
    const Groups& groups, const Request& request) const {
  const auto can_run = [&](const std::string& name) { return CanRun(name, groups, request.kind); };
  const bool forced = can_run(algorithm_);
  std::vector<std::string> names(machine_->algorithms().begin(), machine_->algorithms().end());
  std::erase_if(names, std::not_fn(can_run));
  if (names.empty()) names = {""};
  if (can_run(kInSwitch)) names.emplace_back(kInSwitch);
  if (forced) names = {algorithm_};

  std::optional<std::pair<std::string, CollectiveCost>> best;
  absl::Status failure;
  const auto consider = [&](const std::string& name) {
    absl::StatusOr<CollectiveCost> cost = PriceWith(name, groups, request, {true, kMaxSteps});
    failure.Update(cost.status());
    if (cost.ok() && (!best || cost->seconds() < best->second.seconds())) best.emplace(name, *cost);
  };
  std::ranges::for_each(names, consider);
  for (const char* name : kSymmetricFallbacks) {
    if (!best && !forced && can_run(name)) consider(name);
  }
  if (!best) return failure;
  return *std::move(best);
}

absl::StatusOr<CollectiveCost> CollectivePricer::PriceWith(const std::string& name,
                                                           const Groups& groups,
                                                           const Request& request,
                                                           Effort effort) const {
  const Group& first = groups.groups[0];
  if (name == kInSwitch) {
    const auto by_schedule = [&](const std::vector<Axis>& box, int size, const Request& part) {
      return PriceWith("shards", {{{.size = size, .box = box}}, /*repeat=*/true}, part,
                       {true, effort.max_steps});
    };
    return PriceInSwitches(*machine_, topology_, first.box, request, by_schedule);
  }
  const bool alone = effort.collapse && groups.repeat;
  std::vector<Wires> wires =
      WiresOf(*machine_, topology_, alone ? first.box : topology_.axes(), request, first.size);
  std::vector<ScheduledGroup> scheduled;
  for (const Group& group : std::span(groups.groups).first(alone ? 1 : groups.groups.size())) {
    if (group.size == 1) continue;
    XL_ASSIGN_OR_RETURN(scheduled.emplace_back(), ScheduleGroup(name, group, request, wires));
  }
  if (scheduled.empty()) return CollectiveCost{.algorithm = "none"};
  const std::string description = scheduled[0].plan.ToString();
  if (alone) {
    scheduled[0].positions = {};
    FoldSymmetricAxes(scheduled[0].plan, request.kind, wires);
  }
  absl::StatusOr<CollectiveCost> cost =
      SimulateSchedules(std::move(wires), scheduled, effort.max_steps);
  if (!cost.ok()) return WithContext(cost.status(), "the algorithm \"", description, "\"");
  cost->algorithm = description;
  return cost;
}

}  // namespace xla_like::simulator
