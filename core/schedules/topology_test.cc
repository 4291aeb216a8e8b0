#include "xla_like/core/schedules/topology.h"

#include "xla_like/core/test_support.h"

namespace xla_like::schedules {
namespace {

using Ranks = std::vector<int>;

// The first rank of each member of the group that holds `rank`.
Ranks FirstRanks(const Topology& topology, int rank, int axis) {
  const Siblings siblings = topology.SiblingsOf(topology.PositionOf(rank), axis);
  Ranks ranks(siblings.size);
  for (int i = 0; i < siblings.size; ++i) ranks[i] = topology.RankAt(siblings.Start(i));
  return ranks;
}

TEST(TopologyTest, AGridIsRowMajorAndDropsAxesOfOne) {
  const Topology grid = Topology::Grid({{2}, {1}, {3}});
  EXPECT_EQ(grid.depth(), 2);
  EXPECT_EQ(FirstRanks(grid, 4, 0), (Ranks{0, 3}));
  EXPECT_EQ(FirstRanks(grid, 4, 1), (Ranks{3, 4, 5}));
}

TEST(TopologyTest, RotationMovesOnlyTheMesh) {
  const Topology rotated = Topology::Grid({{2}, {2, Wiring::kLine}, {3, Wiring::kRing}}).Rotated(1);
  EXPECT_EQ(FirstRanks(rotated, 10, 0), (Ranks{0, 6}));
  EXPECT_EQ(FirstRanks(rotated, 10, 1), (Ranks{6, 7, 8}));
  EXPECT_EQ(FirstRanks(rotated, 10, 2), (Ranks{7, 10}));
  EXPECT_EQ(rotated.axes()[1].wiring, Wiring::kRing);
}

TEST(TopologyTest, ATreeOrdersGroupsByTheirLowestRanks) {
  const std::vector<Ranks> paths = {{5, 9}, {1, 9}, {5, 2}, {5, 9}, {1, 9}, {1, 9}};
  const Topology tree = Topology::Tree(paths, std::vector<Axis>(3));
  EXPECT_FALSE(tree.regular());
  EXPECT_EQ(FirstRanks(tree, 3, 0), (Ranks{0, 1}));
  EXPECT_EQ(FirstRanks(tree, 3, 1), (Ranks{0, 2}));
  EXPECT_EQ(FirstRanks(tree, 3, 2), (Ranks{0, 3}));
  EXPECT_EQ(FirstRanks(tree, 4, 1), Ranks{1});
  EXPECT_EQ(FirstRanks(tree, 4, 2), (Ranks{1, 4, 5}));
}

TEST(TopologyTest, ATreeOfEqualGroupsIsRegular) {
  const std::vector<Ranks> paths = {{0, 0}, {0, 1}, {0, 0}, {0, 1}};
  const Topology tree = Topology::Tree(paths, std::vector<Axis>(3));
  EXPECT_TRUE(tree.regular());
  EXPECT_EQ(tree.depth(), 2);
  EXPECT_EQ(FirstRanks(tree, 3, 1), (Ranks{1, 3}));
}

}  // namespace

}  // namespace xla_like::schedules
