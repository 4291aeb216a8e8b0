#include "xla_like/core/schedules/plan.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

// A chunk grows until the outermost frames are full, but not far past the caches.
constexpr int64_t kMostFramesInChunk = 8;
constexpr int kBalancingRounds = 50;

Pattern PatternOf(OperationKind kind) {
  switch (kind) {
    case OperationKind::kAllReduce:
    case OperationKind::kBarrier:
      return Pattern::kAllReduce;
    case OperationKind::kReduce:
      return Pattern::kReduce;
    case OperationKind::kReduceScatter:
      return Pattern::kReduceScatter;
    case OperationKind::kAllGather:
      return Pattern::kAllGather;
    case OperationKind::kBroadcast:
      return Pattern::kBroadcast;
    case OperationKind::kAllToAll:
      return Pattern::kAllToAll;
    default:
      return Pattern::kPairs;
  }
}

// The longest range whose shares among `size` members keep the algorithm's frames full.
int64_t FullRange(const Algorithm& algorithm, int size, int64_t frame_elements) {
  if (algorithm.frames == Algorithm::Frames::kWholeRange) return frame_elements;
  if (algorithm.frames == Algorithm::Frames::kOneShare) return frame_elements * size;
  return frame_elements / std::max(1, size / 2) * size;
}

// How long each axis of the mesh is busy, if rotation r carries `weights[r]` of the data.
std::vector<double> BusyTimes(std::span<const Axis> mesh, const std::vector<double>& weights) {
  const int size = static_cast<int>(mesh.size());
  std::vector<double> times(size);
  for (int turns = 0; turns < size; ++turns) {
    double volume = weights[turns];
    for (int place = size - 1; place >= 0; --place) {
      const Axis& axis = mesh[(place + turns) % size];
      const double bandwidth = axis.link.bandwidth * (axis.wiring == Wiring::kRing ? 2 : 1);
      volume /= axis.size;
      times[(place + turns) % size] += volume * (axis.size - 1) / bandwidth;
    }
  }
  return times;
}

// A rotation loads mostly the axis that it puts innermost, so it gives way to that axis's load.
std::vector<double> BalancedWeights(std::span<const Axis> mesh) {
  const size_t size = mesh.size();
  std::vector<double> weights(size, 1);
  for (int round = 0; round < kBalancingRounds; ++round) {
    const std::vector<double> times = BusyTimes(mesh, weights);
    for (size_t turns = 0; turns < size; ++turns)
      weights[turns] /= times[(size - 1 + turns) % size];
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= sum;
  }
  return weights;
}

}  // namespace

Patterns PatternsOf(OperationKind kind, Nesting nesting, bool outermost) {
  const Pattern whole = PatternOf(kind);
  if (outermost) return {whole, std::nullopt};
  const bool shards = nesting == Nesting::kShards;
  Patterns patterns;
  if (Reduces(whole)) patterns.out = shards ? Pattern::kReduceScatter : Pattern::kReduce;
  if (Spreads(whole)) patterns.back = shards ? Pattern::kAllGather : Pattern::kBroadcast;
  if (!shards && whole == Pattern::kAllGather) patterns.out = Pattern::kGather;
  if (!shards && whole == Pattern::kReduceScatter) patterns.back = Pattern::kScatter;
  return patterns;
}

Plan Plan::Flat(const Algorithm& algorithm, const Topology& topology) {
  // A line or ring keeps its wiring, and with it the order of its ranks.
  const bool wired = topology.depth() == 1 && topology.mesh().size == 1 && !algorithm.keeps_order;
  return Nested(Nesting::kShards, {&algorithm}, wired ? topology : topology.Flattened());
}

Plan Plan::Nested(Nesting nesting, std::vector<const Algorithm*> algorithms,
                  const Topology& topology) {
  return {nesting, std::move(algorithms), {{topology}}};
}

Plan Plan::OnAllLinks() const {
  const Topology::Mesh run = topology().mesh();
  if (run.size == 0) return *this;
  const std::span<const Axis> mesh = topology().axes().subspan(run.first, run.size);
  // Only in a ring of even size does one way round carry more than the other.
  const int ways = 1 + std::ranges::any_of(mesh, [](const Axis& axis) {
                     return axis.wiring == Wiring::kRing && axis.size % 2 == 0;
                   });
  const std::vector<double> weights = BalancedWeights(mesh);
  Plan plan = {nesting, algorithms, {}};
  double end = 0;
  for (int i = 0; i < run.size * ways; ++i) {
    end += weights[i / ways] / ways;
    plan.strands.push_back({topology().Rotated(i / ways), end, i % ways == 1});
  }
  plan.strands.back().end = 1;
  return plan;
}

const Algorithm& Plan::AlgorithmFor(int axis, Pattern pattern) const {
  return pattern == Pattern::kGather || pattern == Pattern::kScatter ? kStar : *algorithms[axis];
}

bool Plan::Supports(const Problem& problem) const {
  const Pattern whole = PatternOf(problem.kind);
  const int depth = topology().depth();
  if (problem.num_ranks != topology().num_ranks() || algorithms.size() != depth) return false;
  if (whole >= Pattern::kAllToAll && (depth > 1 || strands.size() > 1)) return false;
  if (depth > 1 && nesting == Nesting::kShards && !(MovesShares(whole) && topology().regular())) {
    return false;
  }
  for (int axis = 0; axis < depth; ++axis) {
    const Patterns patterns = PatternsOf(problem.kind, nesting, axis == 0);
    for (const std::optional<Pattern>& pattern : {patterns.out, patterns.back}) {
      if (pattern.has_value() && !AlgorithmFor(axis, *pattern).supports(*pattern)) return false;
    }
  }
  return ChunkElements(problem) > 0;
}

bool Plan::KeepsRankOrder() const {
  if (topology().depth() > 1 || !algorithms.front()->keeps_order) return false;
  for (int rank = 0; rank < topology().num_ranks(); ++rank) {
    if (topology().RankAt(rank) != rank) return false;
  }
  return true;
}

int64_t Plan::ChunkElements(const Problem& problem) const {
  const int64_t blocks = problem.has_shares() ? problem.num_ranks : 1;
  // Larger frames change nothing, and the products below could overflow.
  const int64_t frame = std::min(problem.frame_elements, (int64_t{1} << 58) / problem.num_ranks);
  if (PatternOf(problem.kind) >= Pattern::kAllToAll) {
    const bool halves = algorithms.front()->frames == Algorithm::Frames::kHalfTheShares;
    return halves ? frame / std::max(1, problem.num_ranks / 2) : frame;
  }
  const int depth = topology().depth();
  if (depth == 1) return FullRange(*algorithms.front(), problem.num_ranks, frame) / blocks;

  int64_t elements = std::max(blocks, kMostFramesInChunk * frame);
  for (const Strand& strand : strands) {
    int64_t split = 1;  // Into how many ranges the chunk has been cut when it reaches the axis.
    for (int axis = depth - 1; axis >= 0; --axis) {
      const int size = strand.topology.axes()[axis].size;
      // Frames of several shares cannot be cut into passes. The others can.
      const bool must_fit = algorithms[axis]->frames == Algorithm::Frames::kHalfTheShares;
      const bool uneven = must_fit && problem.has_shares() && !topology().regular();
      const int64_t full = split * (uneven ? frame : FullRange(*algorithms[axis], size, frame));
      if (must_fit || axis == 0)
        elements = std::min(elements, must_fit ? full : std::max(full, blocks));
      if (nesting == Nesting::kShards) split *= size;
    }
  }
  return elements / blocks;
}

int Plan::LeaderPosition(const Problem& problem, const Topology& topology) {
  if (IsRooted(problem.kind)) return topology.PositionOf(problem.peer);
  int position = 0;
  for (const Axis& axis : topology.axes()) {
    position = position * axis.size + (axis.wiring == Wiring::kLine ? axis.size / 2 : 0);
  }
  return topology.regular() ? position : 0;
}

Symmetry Plan::SymmetryOf(OperationKind kind, int axis) const {
  if (!topology().regular()) return Symmetry::kNone;
  const Patterns patterns = PatternsOf(kind, nesting, axis == 0);
  const Axis& along = topology().axes()[axis];
  // Each rotation has another axis outermost, and leads along this one.
  const bool leads = nesting == Nesting::kLeaders && topology().depth() > 1 && strands.size() > 1;
  Symmetry symmetry = leads ? Symmetry::kNone : Symmetry::kAll;
  for (const std::optional<Pattern>& pattern : {patterns.out, patterns.back}) {
    if (!pattern.has_value()) continue;
    const Group group = {*pattern, along.size, along.wiring};
    symmetry = std::max(symmetry, AlgorithmFor(axis, *pattern).symmetry(group));
  }
  return symmetry;
}

std::string Plan::ToString() const {
  std::string text;
  if (algorithms.size() > 1) text = nesting == Nesting::kShards ? "shards: " : "leaders: ";
  for (size_t axis = 0; axis < algorithms.size(); ++axis) {
    absl::StrAppend(&text, axis == 0 ? "" : " / ", algorithms[axis]->name);
  }
  if (strands.size() > 1) absl::StrAppend(&text, ", in ", strands.size(), " strands");
  return text;
}

}  // namespace xla_like::schedules
