#include "xla_like/core/schedules/selection.h"

#include "xla_like/core/test_support.h"

namespace xla_like::schedules {
namespace {

constexpr Payload kFloats = {4, 4, false};
constexpr Payload kIntegers = {4, 4, true};
constexpr LinkCost kSlowLink = {1e-3, 1e9, 3e-6};

Problem Sized(OperationKind kind, int num_ranks, int64_t bytes) {
  return {.kind = kind, .num_ranks = num_ranks, .count = bytes / 4, .frame_elements = 128 << 10};
}

AlgorithmSelector Selector(absl::string_view name = "") {
  return *AlgorithmSelector::Create(name, false);
}

std::string AllReduceOn(const AlgorithmSelector& selector, int num_ranks, int64_t bytes,
                        const Payload& payload = kFloats) {
  return selector.Select(Sized(OperationKind::kAllReduce, num_ranks, bytes), payload).ToString();
}

Topology Hosts(int hosts, int ranks, const LinkCost& link = kNetworkLink) {
  return Topology::Grid({{.size = hosts, .link = link, .shared_port = true},
                         {.size = ranks, .link = kSharedMemoryLink}});
}

void ExpectSupportedChoices(const AlgorithmSelector& selector, int num_ranks, bool reproducible) {
  for (int number = 0; number <= static_cast<int>(OperationKind::kRecv); ++number) {
    const auto kind = static_cast<OperationKind>(number);
    for (int64_t bytes : {0, 64, 1 << 20, 1 << 30}) {
      const Problem problem = Sized(kind, num_ranks, bytes);
      const Plan& plan = selector.Select(problem, kFloats);
      EXPECT_TRUE(plan.Supports(problem)) << selector.ToString();
      EXPECT_TRUE(plan.KeepsRankOrder() || !reproducible || !Reduces(kind));
    }
  }
}

TEST(SelectionTest, EveryChoiceSupportsItsOperationAndKeepsOrderIfAsked) {
  const std::vector<std::vector<int>> uneven = {{2}, {1}, {2}, {0}, {1}, {2}};
  const std::vector<Topology> topologies = {
      Hosts(1, 1), Hosts(7, 1), Hosts(4, 16), Topology::Tree(uneven, std::vector<Axis>(2)),
      Topology::Grid({{2}, {4, Wiring::kRing}, {3, Wiring::kLine}})};
  for (const char* name : {"", "ring", "star", "bruck", "mesh", "torus", "hierarchy:chain"}) {
    for (bool reproducible : {false, true}) {
      const auto selector = AlgorithmSelector::Create(name, reproducible);
      if (reproducible && !selector.ok()) continue;
      for (const Topology& topology : topologies) {
        ExpectSupportedChoices(selector->On(topology), topology.num_ranks(), reproducible);
        ExpectSupportedChoices(selector->On(topology, topology), topology.num_ranks(),
                               reproducible);
      }
    }
  }
}

TEST(SelectionTest, ChoosesBySize) {
  EXPECT_EQ(AllReduceOn(Selector(), 2, 64), "exchange");
  EXPECT_EQ(AllReduceOn(Selector(), 6, 64 << 20), "direct");
  EXPECT_EQ(AllReduceOn(Selector(), 64, 64), "recursive-doubling");
  EXPECT_EQ(AllReduceOn(Selector(), 64, 512 << 10), "halving-doubling");
  EXPECT_EQ(Selector().Select(Sized(OperationKind::kAllToAll, 64, 8), {}).ToString(), "bruck");
  EXPECT_EQ(Selector().Select(Sized(OperationKind::kAllToAll, 64, 1 << 20), {}).ToString(),
            "pairwise");
}

TEST(SelectionTest, ChoosesByTopology) {
  EXPECT_EQ(AllReduceOn(Selector().On(Hosts(4, 1)), 4, 256 << 10), "direct");
  EXPECT_EQ(AllReduceOn(Selector().On(Hosts(4, 1, kSlowLink)), 4, 256 << 10), "exchange");
  EXPECT_EQ(AllReduceOn(Selector().On(Hosts(2, 4)), 8, 64), "leaders: exchange / star");
  EXPECT_EQ(AllReduceOn(Selector().On(Hosts(2, 4)), 8, 16 << 20), "shards: direct / direct");
  const Topology crowded = Topology::Grid({{.size = 8, .link = kNetworkLink, .crowding = 4}});
  EXPECT_EQ(AllReduceOn(Selector().On(crowded), 8, 64), "star");
  EXPECT_EQ(AllReduceOn(Selector().On(crowded), 8, 16 << 20), "ring");
  const Axis ring = {16, Wiring::kRing, {1e-6, 4.5e10}};
  const Problem large = {OperationKind::kAllReduce, 0, 256, 1 << 28, 1 << 28};
  EXPECT_EQ(Selector().On(Topology::Grid({ring, ring})).Select(large, kFloats).ToString(),
            "shards: ring / ring, in 4 strands");
}

TEST(SelectionTest, MeasurementsNeverChangeTheOrderOfInexactReductions) {
  const auto choice = [](int hosts, const LinkCost& link, int64_t bytes, const Payload& payload) {
    return AllReduceOn(Selector().On(Hosts(hosts, 1), Hosts(hosts, 1, link)), hosts, bytes,
                       payload);
  };
  // Both of these fold in rank order.
  EXPECT_EQ(choice(4, kNetworkLink, 256 << 10, kFloats), "direct");
  EXPECT_EQ(choice(4, kSlowLink, 256 << 10, kFloats), "exchange");
  EXPECT_EQ(choice(64, kNetworkLink, 64, kFloats), "recursive-doubling");
  EXPECT_EQ(choice(64, kSlowLink, 64, kFloats), "recursive-doubling");
  EXPECT_EQ(choice(64, kSlowLink, 64, kIntegers), "exchange");
}

TEST(SelectionTest, ALargeReduceInOrderDoesNotAllGoThroughTheRootsPort) {
  const AlgorithmSelector selector = Selector().On(Hosts(8, 1), Hosts(8, 1));
  EXPECT_EQ(selector.Select(Sized(OperationKind::kReduce, 8, 64), kFloats).ToString(), "star");
  EXPECT_EQ(selector.Select(Sized(OperationKind::kReduce, 8, 16 << 20), kFloats).ToString(),
            "direct");
}

TEST(SelectionTest, ForcesAnAlgorithmWhereItApplies) {
  EXPECT_EQ(AllReduceOn(Selector("ring").On(Hosts(2, 2)), 4, 64), "ring");
  EXPECT_EQ(AllReduceOn(Selector("hierarchy:ring").On(Hosts(2, 2)), 4, 1 << 20),
            "shards: ring / direct");
  EXPECT_EQ(AllReduceOn(Selector("shards:ring").On(Hosts(2, 2)), 4, 4), "shards: ring / direct");
  EXPECT_EQ(AllReduceOn(Selector("mesh"), 12, 64), "leaders: chain / chain");
  EXPECT_EQ(AllReduceOn(Selector("torus"), 12, 64), "shards: ring / ring");
  EXPECT_EQ(AllReduceOn(Selector("bruck"), 2, 64), "exchange");
}

TEST(SelectionTest, RefusalsListTheAlternatives) {
  EXPECT_TRUE(FailsWith(AlgorithmSelector::Create("rnig", false).status(),
                        {"rnig", "pairwise, recursive-doubling, ring"}));
  EXPECT_TRUE(FailsWith(AlgorithmSelector::Create("ring", true).status(),
                        {"reproducible", "bruck, direct, exchange, pairwise, star"}));
}

}  // namespace

}  // namespace xla_like::schedules
