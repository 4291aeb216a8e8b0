#include "xla_like/core/schedules/cost_model.h"

#include <algorithm>
#include <cmath>

namespace xla_like::schedules {
namespace {

// A byte that is folded on arrival costs a little more than one that is only stored.
constexpr double kFoldingCost = 1.05;

// Ranks that share cores share caches too. This is what each doubling of the data that is under way
// at once adds.
constexpr double kCacheCost = 0.12;

struct Cost {
  double waiting = 0;   // For links' latency, which all strands do at once.
  double handling = 0;  // Of frames.
  double moving = 0;    // Of bytes.
};

class StrandModel {
 public:
  StrandModel(const Plan& plan, const Problem& problem, const Payload& payload, double count)
      : plan_(plan),
        problem_(problem),
        payload_(payload),
        elements_(count * (problem.has_shares() ? problem.num_ranks : 1)),
        chunks_(
            std::max(1.0, std::ceil(count / static_cast<double>(plan.ChunkElements(problem))))) {}

  // `inside` is the number of ranks in each member of the axis.
  Cost OfPhase(const Axis& axis, int index, Pattern pattern, double inside) const {
    const Algorithm& algorithm = plan_.AlgorithmFor(index, pattern);
    const Load load = algorithm.load({pattern, axis.size, axis.wiring});
    // Data that flows one way fills the pipeline once. Otherwise chunks wait for answers.
    const bool one_way =
        IsRooted(problem_.kind) && algorithm.frames == Algorithm::Frames::kWholeRange;
    const double round_trips = one_way ? 1 : std::ceil(chunks_ / kPipelineDepth);
    const bool shards = plan_.nesting == Nesting::kShards;
    double range = shards ? elements_ / inside : elements_;
    if (pattern == Pattern::kGather || pattern == Pattern::kScatter) {
      range *= std::min(1.0, inside * axis.size / problem_.num_ranks);
    }
    const int sum_bytes =
        load.forwards_sums || inside > 1 ? payload_.partial_bytes : payload_.element_bytes;
    const double bytes = range * (load.reducing * sum_bytes * kFoldingCost +
                                  load.spreading * payload_.element_bytes);
    const double relayed = load.relays * range / chunks_ * sum_bytes * round_trips;
    const double frame = static_cast<double>(problem_.frame_elements) *
                         (algorithm.frames == Algorithm::Frames::kWholeRange ? 1 : axis.size);
    const double passes = std::max(1.0, std::ceil(range / chunks_ / frame));
    const double crowding = std::max(1.0, axis.crowding * load.average);
    const double port_users = shards && axis.shared_port ? inside : 1;
    const double shares_at_once =
        (load.reducing + load.spreading) * axis.size / std::max(load.hops, 1.0);
    const double misses = 1 + kCacheCost * std::min(axis.crowding - 1, 1.0) *
                                  std::log2(std::max(shares_at_once, 1.0));
    return {.waiting = load.hops * axis.link.latency * round_trips * passes,
            .handling = load.frames * axis.link.frame_seconds * chunks_ * passes * crowding,
            .moving = (bytes * misses * crowding * port_users + relayed) / axis.link.bandwidth};
  }

 private:
  const Plan& plan_;
  const Problem& problem_;
  const Payload& payload_;
  const double elements_;
  const double chunks_;
};

}  // namespace

double EstimateSeconds(const Plan& plan, const Problem& problem, const Payload& payload) {
  const Topology::Mesh mesh = plan.topology().mesh();
  const bool mirrored = plan.strands.back().mirrored;
  double longest_wait = 0;
  double busy = 0;
  double begin = 0;
  for (const Strand& strand : plan.strands) {
    const StrandModel model(plan, problem, payload,
                            (strand.end - begin) * static_cast<double>(problem.count));
    begin = strand.end;
    double waiting = 0;
    double inside = 1;
    for (int index = strand.topology.depth() - 1; index >= 0; --index) {
      const Axis& axis = strand.topology.axes()[index];
      // Strands use the axes of a mesh side by side, and even out the two ways around a ring.
      const bool in_mesh = index >= mesh.first && index < mesh.first + mesh.size;
      double speedup = in_mesh && plan.strands.size() > 1 ? mesh.size : 1;
      if (mirrored && axis.wiring == Wiring::kRing && axis.size % 2 == 0) {
        speedup *= axis.size / (axis.size - 1.0);
      }
      const Patterns patterns = PatternsOf(problem.kind, plan.nesting, index == 0);
      for (const std::optional<Pattern>& pattern : {patterns.out, patterns.back}) {
        if (!pattern.has_value()) continue;
        const Cost cost = model.OfPhase(axis, index, *pattern, inside);
        waiting += cost.waiting;
        busy += cost.handling + cost.moving / speedup;
      }
      inside *= axis.size;
    }
    longest_wait = std::max(longest_wait, waiting);
  }
  return longest_wait + busy;
}

}  // namespace xla_like::schedules
