#include "xla_like/core/schedules/algorithms.h"

#include <algorithm>
#include <random>
#include <utility>

#include "xla_like/core/schedules/checker.h"
#include "xla_like/core/test_support.h"

namespace xla_like::schedules {
namespace {

// Problems with a random root, random permute pairs and random ragged sizes.
class Case {
 public:
  Case(const Problem& shape, std::mt19937& random)
      : targets_(shape.num_ranks),
        send_counts_(shape.num_ranks, std::vector<int64_t>(shape.num_ranks)),
        recv_counts_(send_counts_),
        problems_(shape.num_ranks, shape) {
    const int size = shape.num_ranks;
    const int root = random() % size;
    for (int rank = 0; rank < size; ++rank) {
      if (IsRooted(shape.kind)) problems_[rank].peer = root;
      if (shape.kind == OperationKind::kPermute && random() % 4 != 0) {
        problems_[rank].peer = random() % size;
        targets_[problems_[rank].peer].emplace_back(rank);
      }
      for (int peer = 0; shape.kind == OperationKind::kRaggedAllToAll && peer < size; ++peer) {
        send_counts_[rank][peer] = recv_counts_[peer][rank] = random() % (shape.count + 1);
      }
    }
    for (int rank = 0; rank < size; ++rank) {
      problems_[rank].rank = rank;
      problems_[rank].targets = targets_[rank];
      problems_[rank].send_counts = send_counts_[rank];
      problems_[rank].recv_counts = recv_counts_[rank];
    }
  }

  std::span<const Problem> problems() const { return problems_; }

 private:
  std::vector<std::vector<RankId>> targets_;
  std::vector<std::vector<int64_t>> send_counts_;
  std::vector<std::vector<int64_t>> recv_counts_;
  std::vector<Problem> problems_;
};

constexpr int kNumCollectives = static_cast<int>(OperationKind::kSend);

// Returns whether the plan supports the operation.
bool CheckSizes(const Plan& plan, OperationKind kind) {
  const int num_ranks = plan.topology().num_ranks();
  std::mt19937 random(num_ranks);
  Problem shape = {.kind = kind, .num_ranks = num_ranks, .frame_elements = 2};
  if (!plan.Supports(shape)) shape.frame_elements = num_ranks;
  if (!plan.Supports(shape)) return false;
  // Enough chunks to wrap around the frames in flight, and to end on half a group.
  const int64_t large = (kFramesInFlight * plan.ChunkElements(shape) + 1) * plan.strands.size();
  std::vector<int64_t> counts = {0, large};
  if (num_ranks <= 9) counts.insert(counts.end(), {1, num_ranks - 1, num_ranks + 1, 2 * large - 3});
  if (kind == OperationKind::kBarrier) counts = {0};
  for (int64_t count : counts) {
    shape.count = count;
    // What works in place works otherwise too.
    const bool in_place = kind != OperationKind::kRaggedAllToAll;
    XL_EXPECT_OK(CheckSchedules(plan, Case(shape, random).problems(), in_place))
        << plan.ToString() << ", " << OperationKindName(kind) << ", " << num_ranks
        << " ranks, count " << count;
  }
  return true;
}

// Returns how many operations the plan supports.
int CheckAllKinds(const Plan& plan) {
  int supported = 0;
  for (int kind = 0; kind < kNumCollectives && !testing::Test::HasFailure(); ++kind) {
    supported += CheckSizes(plan, static_cast<OperationKind>(kind));
  }
  return supported;
}

TEST(AlgorithmsTest, AllPassTheCheckerFor1To64Ranks) {
  for (const Algorithm* algorithm : kAlgorithms) {
    for (int num_ranks = 1; num_ranks <= 64 && !HasFailure(); ++num_ranks) {
      EXPECT_GT(CheckAllKinds(Plan::Flat(*algorithm, Topology::Grid({{num_ranks}}))), 0);
    }
  }
}

TEST(AlgorithmsTest, NeighboursOnlyOnesPassOnLinesAndRings) {
  for (Wiring wiring : {Wiring::kLine, Wiring::kRing}) {
    for (int num_ranks = 1; num_ranks <= 17; ++num_ranks) {
      for (const Algorithm* algorithm : {&kRing, &kChain}) {
        const Plan plan = Plan::Flat(*algorithm, Topology::Grid({{num_ranks, wiring}}));
        EXPECT_EQ(CheckAllKinds(plan.OnAllLinks()), 4);
      }
    }
  }
}

TEST(AlgorithmsTest, DimensionByDimensionPassesOnMeshesAndTori) {
  const std::vector<std::vector<int>> shapes = {{2, 2}, {2, 3},    {4, 4},
                                                {5, 3}, {2, 3, 4}, {3, 3, 3}};
  for (const std::vector<int>& shape : shapes) {
    // Bit i of `wrapped` makes axis i a ring.
    for (int wrapped : {0, 1, 7}) {
      std::vector<Axis> axes;
      axes.reserve(shape.size());
      for (int size : shape) {
        axes.push_back({size, (wrapped >> axes.size() & 1) != 0 ? Wiring::kRing : Wiring::kLine});
      }
      const Topology topology = Topology::Grid(axes);
      const Plan torus = Plan::Nested(Nesting::kShards, {shape.size(), &kRing}, topology);
      const Plan mesh = Plan::Nested(Nesting::kLeaders, {shape.size(), &kChain}, topology);
      EXPECT_EQ(CheckAllKinds(torus.OnAllLinks()), 4);
      EXPECT_EQ(CheckAllKinds(mesh.OnAllLinks()), 4);
    }
  }
}

// Ranks in any order, in groups that are all of one size or not.
Topology RandomTree(bool regular, std::mt19937& random) {
  const int depth = 2 + static_cast<int>(random() % 3);
  std::vector<std::vector<int>> paths = {{}};
  for (int level = 0; level < depth; ++level) {
    const int most = depth == 2 ? 5 : 6 - depth;
    const int common = 1 + static_cast<int>(random() % most);
    for (const std::vector<int>& parent : std::exchange(paths, {})) {
      for (int child = regular ? common : 1 + static_cast<int>(random() % most); child > 0;
           --child) {
        paths.push_back(parent);
        if (level + 1 < depth) paths.back().push_back(child);
      }
    }
  }
  std::ranges::shuffle(paths, random);
  return Topology::Tree(paths, std::vector<Axis>(depth));
}

TEST(AlgorithmsTest, AnyNestingOfThemPasses) {
  std::mt19937 random(1);
  int checked = 0;
  for (int trial = 0; trial < 600 && !HasFailure(); ++trial) {
    const Topology topology = RandomTree(trial % 3 != 0, random);
    const Nesting nesting = trial % 3 == 1 ? Nesting::kShards : Nesting::kLeaders;
    const Pattern inner = nesting == Nesting::kShards ? Pattern::kAllGather : Pattern::kReduce;
    std::vector<const Algorithm*> algorithms;
    while (algorithms.size() < topology.depth()) {
      const Algorithm* algorithm = kAlgorithms[random() % kAlgorithms.size()];
      if (algorithm->supports(algorithms.empty() ? Pattern::kAllReduce : inner)) {
        algorithms.push_back(algorithm);
      }
    }
    checked += CheckAllKinds(Plan::Nested(nesting, algorithms, topology));
  }
  EXPECT_GT(checked, 2000);
}

struct Traffic {
  int64_t frames = 0;
  int64_t elements = 0;
};

Traffic SentBy(const Algorithm& algorithm, const Problem& problem) {
  Traffic traffic;
  Schedule schedule;
  const Plan plan = Plan::Flat(algorithm, Topology::Grid({{problem.num_ranks}}));
  for (schedule.Start(plan, problem); !schedule.finished(); schedule.Next()) {
    for (const Place& place : schedule.step().destinations) {
      if (place.space != Place::Space::kPeer) continue;
      traffic.frames += !place.continues;
      traffic.elements += schedule.step().count;
    }
  }
  return traffic;
}

TEST(AlgorithmsTest, HalvingSendsTheLeastDataInLogarithmicallyManyFrames) {
  for (auto [num_ranks, frames] : {std::pair{2, 1}, {3, 2}, {6, 3}, {8, 3}, {33, 6}}) {
    const Traffic traffic =
        SentBy(kHalvingDoubling, {OperationKind::kReduceScatter, 1, num_ranks, 10, 1000});
    EXPECT_EQ(traffic.frames, frames);
    EXPECT_EQ(traffic.elements, 10 * (num_ranks - 1));
  }
}

TEST(AlgorithmsTest, CountsBeyond32Bits) {
  const int64_t count = int64_t{3} << 32;
  const Problem problem = {OperationKind::kAllReduce, 0, 3, count, 1 << 24};
  EXPECT_EQ(SentBy(kRing, problem).elements, 2 * count * 2 / 3);
}

}  // namespace
}  // namespace xla_like::schedules
