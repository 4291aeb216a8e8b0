#include "xla_like/core/schedules/plan_search.h"

#include <algorithm>
#include <cmath>

#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/schedules/cost_model.h"

namespace xla_like::schedules {
namespace {

using Form = Preference::Form;

// Up to this size, a member can afford a frame for each of the others.
constexpr int kSmallGroup = 8;
// Keeps rounding from deciding between plans of one cost.
constexpr double kClearGain = 1 - 1e-9;

// The squarest two-dimensional grid, for ranks that are not wired as one.
Topology AsGrid(const Topology& topology, Wiring wiring) {
  if (topology.mesh().size > 0) return topology;
  Axis rows = topology.Flattened().axes().front();
  rows.wiring = wiring;
  Axis columns = rows;
  rows.size = static_cast<int>(std::sqrt(topology.num_ranks()));
  while (topology.num_ranks() % rows.size != 0) --rows.size;
  columns.size /= rows.size;
  return Topology::Grid({rows, columns});
}

class Search {
 public:
  // Strands pay only where a rank has links of its own to drive at once.
  Search(const Problem& problem, const Payload& payload, Order order, bool has_mesh)
      : problem_(problem), payload_(payload), order_(order), has_mesh_(has_mesh) {}

  void TryFlat(const Topology& topology, const Algorithm* only) {
    for (const Algorithm* algorithm : kAlgorithms) {
      if (only != nullptr ? algorithm == only : Allows(*algorithm, topology.num_ranks())) {
        Try(Plan::Flat(*algorithm, topology));
      }
    }
  }

  // Improves one axis at a time, as their costs are nearly independent.
  void TryNested(const Topology& topology, Nesting nesting, const Algorithm* outermost) {
    Plan plan = Plan::Nested(nesting, {}, topology);
    for (const Axis& axis : topology.axes()) {
      const bool shares = nesting == Nesting::kShards || plan.algorithms.empty();
      const bool wired = axis.wiring != Wiring::kSwitch;
      const bool by_chain = !shares || IsRooted(problem_.kind) ||
                            (wired && nesting == Nesting::kLeaders && !problem_.has_shares());
      plan.algorithms.push_back(by_chain ? (wired ? &kChain : &kStar)
                                         : (wired ? &kRing : &kDirect));
    }
    if (outermost != nullptr) plan.algorithms.front() = outermost;
    for (int axis = outermost != nullptr ? 1 : 0; axis < topology.depth(); ++axis) {
      if (topology.axes()[axis].wiring != Wiring::kSwitch) continue;
      Search along(problem_, payload_, order_, has_mesh_);
      for (const Algorithm* algorithm : kAlgorithms) {
        plan.algorithms[axis] = algorithm;
        if (Allows(*algorithm, topology.axes()[axis].size)) along.Try(plan);
      }
      if (!along.best_.has_value()) return;
      plan.algorithms = along.best_->algorithms;
    }
    Try(plan);
  }

  std::optional<Plan> TakeBest() { return std::move(best_); }

 private:
  bool Allows(const Algorithm& algorithm, int members) const {
    return algorithm.keeps_order || order_ == Order::kNone ||
           (order_ == Order::kSmallGroups && members > kSmallGroup);
  }

  void Try(const Plan& plan) {
    Consider(plan);
    const Topology::Mesh mesh = plan.topology().mesh();
    const auto on_mesh = std::span(plan.algorithms).subspan(mesh.first, mesh.size);
    if (has_mesh_ && mesh.size > 0 && std::ranges::count(on_mesh, on_mesh.front()) == mesh.size) {
      Consider(plan.OnAllLinks());
    }
  }

  void Consider(const Plan& plan) {
    if (!plan.Supports(problem_)) return;
    const double seconds = EstimateSeconds(plan, problem_, payload_);
    if (best_.has_value() && seconds >= best_seconds_ * kClearGain) return;
    best_ = plan;
    best_seconds_ = seconds;
  }

  const Problem& problem_;
  const Payload& payload_;
  const Order order_;
  const bool has_mesh_;
  std::optional<Plan> best_;
  double best_seconds_ = 0;
};

}  // namespace

std::optional<Plan> FindPlan(const Topology& topology, const Problem& problem,
                             const Payload& payload, const Preference& preference, Order order) {
  Search search(problem, payload, order, topology.mesh().size > 0);
  if (preference.form == Form::kFlat || order == Order::kRanks) {
    search.TryFlat(topology, preference.algorithm);
    return search.TakeBest();
  }
  if (preference.form == Form::kMesh) {
    search.TryNested(AsGrid(topology, Wiring::kLine), Nesting::kLeaders, nullptr);
    return search.TakeBest();
  }
  if (preference.form == Form::kTorus) {
    search.TryNested(AsGrid(topology, Wiring::kRing),
                     IsRooted(problem.kind) ? Nesting::kLeaders : Nesting::kShards, nullptr);
    return search.TakeBest();
  }
  // A flat plan never sends less between groups, so it is left for what cannot be nested.
  if (preference.form != Form::kLeaders) {
    search.TryNested(topology, Nesting::kShards, preference.algorithm);
  }
  if (preference.form != Form::kShards) {
    search.TryNested(topology, Nesting::kLeaders, preference.algorithm);
  }
  std::optional<Plan> best = search.TakeBest();
  if (best.has_value() || preference.form != Form::kAny) return best;
  // The model does not route, so it would underrate what Bruck's longer way costs on a mesh.
  search.TryFlat(topology, topology.mesh().size > 0 ? &kPairwise : nullptr);
  return search.TakeBest();
}

}  // namespace xla_like::schedules
