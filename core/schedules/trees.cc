// Stage 0 reduces up a tree, and stage 1 broadcasts down it. A shape numbers the nodes from the
// root.

#include <bit>

#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/schedules/chunking.h"

namespace xla_like::schedules {
namespace {

struct StarShape {
  static int Parent(int) { return 0; }
  static bool Forwards(int node, int) { return node == 0; }
};

struct ChainShape {
  static int Parent(int node) { return node - 1; }
  static bool Forwards(int node, int size) { return node + 1 < size; }
};

struct BinomialShape {
  static int Parent(int node) { return node - static_cast<int>(std::bit_floor<unsigned>(node)); }
  static bool Forwards(int node, int size) {
    return node + (1 << std::bit_width<unsigned>(node)) < size;
  }
};

template <typename Shape>
void WriteStage(const Problem& problem, int64_t chunk, int stage, StepList& steps) {
  const int size = problem.num_ranks;
  const int root = IsRooted(problem.kind) ? problem.peer : 0;
  auto node_of = [&](int rank) { return (rank - root + size) % size; };
  auto rank_of = [&](int node) { return (node + root) % size; };
  const int self = node_of(problem.rank);
  auto is_child = [&](int node) { return node > 0 && Shape::Parent(node) == self; };
  const auto [offset, count] = ChunkOf(problem.count, problem.frame_elements, chunk);
  const Place input = Place::Input(0, offset);
  const Place output = Place::Output(0, offset);

  if (stage == 0 && problem.kind != OperationKind::kBroadcast) {
    steps.Add(count).To(
        self == 0 ? output
                  : Place::Peer(rank_of(Shape::Parent(self)), Shape::Forwards(self, size)));
    for (int rank = 0; rank < size; ++rank) {
      if (rank == problem.rank) steps.From(input);
      if (is_child(node_of(rank)))
        steps.From(Place::Peer(rank, Shape::Forwards(node_of(rank), size)));
    }
  } else if (stage == 1 && problem.kind != OperationKind::kReduce) {
    steps.Add(count);
    if (self > 0) {
      steps.From(Place::Peer(rank_of(Shape::Parent(self)))).To(output);
    } else if (problem.kind == OperationKind::kBroadcast) {
      steps.From(input).To(output);
    } else {
      steps.From(output);
    }
    for (int node = self + 1; node < size; ++node) {
      if (is_child(node)) steps.To(Place::Peer(rank_of(node)));
    }
  }
}

bool Supports(OperationKind kind) {
  return IsRooted(kind) || kind == OperationKind::kAllReduce || kind == OperationKind::kBarrier;
}

Algorithm::Extent ExtentOf(const Problem& problem) {
  return {NumChunks(problem.count, problem.frame_elements), 2};
}

}  // namespace

constinit const Algorithm kStar = {"star", true, Supports, ExtentOf, WriteStage<StarShape>};
constinit const Algorithm kChain = {"chain", false, Supports, ExtentOf, WriteStage<ChainShape>};
constinit const Algorithm kBinomialTree = {"binomial-tree", false, Supports, ExtentOf,
                                           WriteStage<BinomialShape>};

}  // namespace xla_like::schedules
