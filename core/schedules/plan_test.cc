#include "xla_like/core/schedules/plan.h"

#include <map>

#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/schedules/schedule.h"
#include "xla_like/core/test_support.h"

namespace xla_like::schedules {
namespace {

using enum OperationKind;

constexpr int64_t kOneChunk = int64_t{1} << 40;

Problem ProblemFor(const Plan& plan, OperationKind kind, int rank, int64_t count) {
  return {kind, rank, plan.topology().num_ranks(), count, kOneChunk, IsRooted(kind) ? 1 : -1};
}

// The elements in each frame that a rank receives (negative) or sends, with the peer.
std::vector<std::pair<int64_t, int>> FramesOf(const Plan& plan, const Problem& problem) {
  std::vector<std::pair<int64_t, int>> frames;
  Schedule schedule;
  for (schedule.Start(plan, problem); !schedule.finished(); schedule.Next()) {
    const Step step = schedule.step();
    for (int sign : {-1, 1}) {
      for (const Place& place : sign < 0 ? step.sources : step.destinations) {
        if (place.space != Place::Space::kPeer || place.continues) continue;
        frames.emplace_back(sign * (place.offset + step.count), place.index);
      }
    }
  }
  return frames;
}

std::map<int, int64_t> SentByPeer(const Plan& plan, const Problem& problem) {
  std::map<int, int64_t> sent;
  for (const auto& [elements, peer] : FramesOf(plan, problem)) {
    if (elements > 0) sent[peer] += elements;
  }
  return sent;
}

TEST(PlanTest, ATorusLoadsEveryLinkOfARankEqually) {
  const Topology torus = Topology::Grid({{4, Wiring::kRing}, {8, Wiring::kRing}});
  const Plan plan = Plan::Nested(Nesting::kShards, {&kRing, &kRing}, torus).OnAllLinks();
  const std::map<int, int64_t> sent = SentByPeer(plan, ProblemFor(plan, kAllGather, 0, 4000));
  EXPECT_EQ(sent.size(), 4);
  for (int neighbour : {1, 7, 8, 24}) EXPECT_NEAR(sent.at(neighbour), 31 * 1000, 31);
}

TEST(PlanTest, AMeshUsesOnlyTheLinksThatItHas) {
  const Topology mesh = Topology::Grid({{3, Wiring::kLine}, {5, Wiring::kLine}});
  for (const auto& [nesting, algorithm, kind] : {std::tuple(Nesting::kShards, &kRing, kAllReduce),
                                                 {Nesting::kLeaders, &kChain, kAllReduce},
                                                 {Nesting::kLeaders, &kChain, kBroadcast}}) {
    const Plan plan = Plan::Nested(nesting, {algorithm, algorithm}, mesh).OnAllLinks();
    for (int rank = 0; rank < 15; ++rank) {
      for (const auto& [elements, peer] : FramesOf(plan, ProblemFor(plan, kind, rank, 300))) {
        EXPECT_EQ(std::abs(peer / 5 - rank / 5) + std::abs(peer % 5 - rank % 5), 1);
      }
    }
  }
}

// A rank that stands for all those that run the same steps as `rank`, but for the names of peers
// and shares. Shares differ by at most one element.
int Representative(const Plan& plan, const Problem& problem, int rank) {
  const Topology& topology = plan.topology();
  if (!topology.regular()) return rank;
  const int position = topology.PositionOf(rank);
  const int leader = Plan::LeaderPosition(problem, topology);
  int representative = 0;
  for (int axis = 0; axis < topology.depth(); ++axis) {
    const Siblings siblings = topology.SiblingsOf(position, axis);
    const int root = topology.SiblingsOf(leader, axis).self;
    const Symmetry symmetry = plan.SymmetryOf(problem.kind, axis);
    int member = symmetry == Symmetry::kAll ? 0 : siblings.self;
    if (symmetry == Symmetry::kAllButRoot && member != root) member = root == 0 ? 1 : 0;
    representative += member * siblings.width;
  }
  return topology.RankAt(representative);
}

// Returns how many representatives there are.
int ExpectRepresentativesAlike(const Plan& plan, OperationKind kind) {
  const auto sizes = [&](int rank) {
    std::vector<int64_t> all;
    for (const auto& [elements, peer] : FramesOf(plan, ProblemFor(plan, kind, rank, 240))) {
      all.push_back(elements);
    }
    return all;
  };
  int representatives = 0;
  for (int rank = 0; rank < plan.topology().num_ranks(); ++rank) {
    const int representative = Representative(plan, ProblemFor(plan, kind, rank, 240), rank);
    representatives += representative == rank;
    EXPECT_EQ(sizes(rank), sizes(representative)) << plan.ToString() << ", rank " << rank;
  }
  return representatives;
}

TEST(PlanTest, TheDeclaredSymmetryHolds) {
  const Topology topology = Topology::Grid({{4}, {3}});
  for (Nesting nesting : {Nesting::kShards, Nesting::kLeaders}) {
    for (const Algorithm* outer : kAlgorithms) {
      for (const Algorithm* inner : kAlgorithms) {
        const Plan plan = Plan::Nested(nesting, {outer, inner}, topology);
        for (OperationKind kind : {kAllReduce, kReduceScatter, kAllGather, kReduce, kBroadcast}) {
          if (plan.Supports(ProblemFor(plan, kind, 0, 1))) ExpectRepresentativesAlike(plan, kind);
        }
      }
    }
  }
  EXPECT_EQ(ExpectRepresentativesAlike(Plan::Nested(Nesting::kShards, {&kRing, &kDirect}, topology),
                                       kAllReduce),
            1);
}

TEST(PlanTest, ARankAmongAMillionHasFewSteps) {
  const Topology nested = Topology::Grid({{32}, {32}, {32}, {32}});
  const auto frames = [](const Plan& plan) {
    return FramesOf(plan, ProblemFor(plan, kAllReduce, 123'456, int64_t{1} << 33)).size();
  };
  EXPECT_EQ(frames(Plan::Nested(Nesting::kShards, {4, &kRing}, nested)), 4 * 4 * 31);
  EXPECT_EQ(frames(Plan::Flat(kHalvingDoubling, nested)), 4 * 20);
  EXPECT_EQ(frames(Plan::Flat(kRecursiveDoubling, nested)), 2 * 20);
}

}  // namespace

}  // namespace xla_like::schedules
