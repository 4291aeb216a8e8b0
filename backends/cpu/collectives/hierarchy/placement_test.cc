#include "xla_like/backends/cpu/collectives/hierarchy/placement.h"

#include "xla_like/core/test_support.h"

namespace xla_like::hierarchy {
namespace {

using Locations = std::vector<std::vector<std::string>>;

TEST(PlacementTest, EqualNamesInDifferentGroupsAreDifferentGroups) {
  const Locations locations = {{"east", "1"}, {"west", "1"}, {"ignored"}, {"east"}, {"east", "1"}};
  const Placement placement(std::array{0, 1, 0, 3, 4}, locations);
  EXPECT_EQ(placement.ToString(), "0/0/0 1/1/1 0/0/0 0/3/3 0/0/4");
  EXPECT_EQ(placement.NetworkSamples(), (std::vector<network::Sample>{{0, 1}, {0, 3}, {0, 4}}));
}

TEST(PlacementTest, ASampleComesFromAGroupWithSeveralMembers) {
  const Placement placement(std::array{0, 1, 2}, Locations{{"a"}, {"b"}, {"b"}});
  EXPECT_EQ(placement.NetworkSamples(), (std::vector<network::Sample>{{0, 1}, {1, 2}}));
}

TEST(PlacementTest, FiguresGoToTheLevelsThatWereSampled) {
  const Placement placement(std::array{0, 1, 2}, Locations{{"c", "a"}, {"c", "b"}, {"c", "b"}});
  const std::array<schedules::Axis, 2> measured = {{{.link = {7}}, {.link = {5}}}};
  const schedules::Topology topology = placement.MakeTopology(measured);
  ASSERT_EQ(topology.depth(), 2);
  EXPECT_EQ(topology.axes()[0].link.latency, 7);
  EXPECT_EQ(topology.axes()[1].link.latency, 5);
}

TEST(PlacementTest, ParsesItsOwnTextAndNothingElse) {
  XL_ASSERT_OK_AND_ASSIGN(const Placement placement, Placement::Parse("0/0 0/1 0/0", 3));
  EXPECT_EQ(placement.RanksOn(0), (std::vector{0, 2}));
  EXPECT_FALSE(placement.IsOneHost());
  for (const char* text :
       {"", "0 1", "0/0 1 0/0", "0 x 0", "0 0 22", "0 -1 0", "0 0 1", "0/0 1/0 0/0"}) {
    EXPECT_TRUE(FailsWith(Placement::Parse(text, 3).status(), {"no placement"})) << text;
  }
}

}  // namespace

}  // namespace xla_like::hierarchy
