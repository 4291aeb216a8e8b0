#include "support.h"
#include "xla_like/core/schedules/selection.h"

namespace xla_like::simulator {
namespace {

// Racks on a ring, hosts that share a port, and a torus in each host.
constexpr char kLayered[] = R"(
  vector_unit { ops_per_second: 1e12 }
  memories { name: "RAM" bytes_per_second: 1e12 }
  networks { name: "torus" kind: MESH latency_seconds: 1e-6 bytes_per_second: 1e10
             axes { size: 3 wraps_at_multiples_of: 1 } axes { size: 4 wraps_at_multiples_of: 1 } }
  networks { name: "rack" size: 2 latency_seconds: 3e-6 bytes_per_second: 5e9
             shared_by_group: true crossing_seconds: 2e-6 message_seconds: 1e-7 }
  networks { name: "ring" kind: MESH latency_seconds: 1e-5 bytes_per_second: 1e9
             axes { size: 3 wraps_at_multiples_of: 1 } })";

struct Layout {
  Machine machine;
  const char* topology;
  int ranks;
  const char* groups = "";
  int group_size = 0;
};

void ExpectCollapseChangesNothing(const Layout& layout, const char* opcode, int64_t bytes,
                                  const std::string& algorithm) {
  SCOPED_TRACE(
      absl::StrCat(opcode, " ", layout.topology, " ", layout.groups, " ", bytes, " ", algorithm));
  XL_ASSERT_OK_AND_ASSIGN(const Executable executable,
                          Executable::Compile(CollectiveModule(opcode, layout.ranks, bytes,
                                                               layout.groups, layout.group_size),
                                              ForSimulation()));
  const Prediction collapsed =
      Checked(Predict(executable.plan(), layout.machine, {layout.topology, algorithm}));
  const Prediction full =
      Checked(Predict(executable.plan(), layout.machine,
                      {.topology = layout.topology, .algorithm = algorithm, .collapse = false}));
  EXPECT_EQ(collapsed.simulated_ranks, 1);
  EXPECT_EQ(full.simulated_ranks, layout.ranks);
  EXPECT_WITHIN(collapsed.time.total(), full.time.total(), 1e-3);
}

TEST(CollapseTest, AgreesWithTheFullSimulationForEveryAlgorithm) {
  const Machine layered = Checked(ParseMachine(kLayered, "layered"));
  for (const Layout& layout :
       {Layout{BuiltIn("tpu-v4p"), "4x4x4", 64}, Layout{BuiltIn("tpu-v5e"), "3x16", 48},
        Layout{BuiltIn("h100"), "4x8", 32}, Layout{BuiltIn("h100"), "3x6", 18},
        Layout{BuiltIn("h100"), "4x8", 32, "[4,8]<=[4,4,2]T(1,0,2)", 8},
        Layout{BuiltIn("tpu-v5e"), "2x16", 32, "[8,4]<=[32]", 4}, Layout{layered, "3x2x3x4", 72},
        Layout{layered, "3x2x3x4", 72, "[12,6]<=[6,12]T(1,0)", 6}}) {
    for (const auto& [opcode, kind] : {std::pair("all-reduce", OperationKind::kAllReduce),
                                       {"all-gather", OperationKind::kAllGather},
                                       {"reduce-scatter", OperationKind::kReduceScatter},
                                       {"all-to-all", OperationKind::kAllToAll}}) {
      for (const std::string& algorithm : schedules::AlgorithmNames(kind)) {
        ExpectCollapseChangesNothing(layout, opcode, layout.ranks << 18, algorithm);
      }
      ExpectCollapseChangesNothing(layout, opcode, layout.ranks * 4, "");
    }
    ExpectCollapseChangesNothing(layout, "collective-broadcast", 1 << 22, "");
  }
}

TEST(CollapseTest, AgreesWithTheFullSimulationOn512Ranks) {
  for (const Layout& layout :
       {Layout{BuiltIn("tpu-v5p"), "8x8x8", 512}, Layout{BuiltIn("tpu-v6e"), "2x16x16", 512},
        Layout{BuiltIn("h100"), "64x8", 512}}) {
    for (const char* opcode : {"all-reduce", "all-gather", "all-to-all"}) {
      ExpectCollapseChangesNothing(layout, opcode, 1 << 28, "");
    }
  }
}

TEST(CollapseTest, AMillionRanksStayNearTheCostOfAFewThousand) {
  for (const std::string& name : BuiltInMachineNames()) {
    for (int64_t bytes : {4, 1 << 28}) {
      const double ratio =
          SecondsOf(CollectiveModule("all-reduce", 1 << 20, bytes), BuiltIn(name)) /
          SecondsOf(CollectiveModule("all-reduce", 1 << 12, bytes), BuiltIn(name));
      EXPECT_GT(ratio, 0.99) << name;
      EXPECT_LT(ratio, 5) << name;
    }
  }
}

TEST(NetworkTest, GroupsThatInterleaveShareLinks) {
  const auto seconds = [](const char* groups) {
    return SecondsOf(CollectiveModule("all-gather", 8, 1 << 28, groups, 2), BuiltIn("tpu-v5e"),
                     {"8"});
  };
  EXPECT_WITHIN(seconds("{{0,4},{1,5},{2,6},{3,7}}"), 4 * seconds("{{0,1},{2,3},{4,5},{6,7}}"),
                0.01);
}

TEST(NetworkTest, TheLargestOfUnevenGroupsStandsForThem) {
  const Prediction prediction =
      PredictionOf(CollectiveModule("all-reduce", 4, 1 << 20, "{{0},{1,2,3}}", 3), BuiltIn("h100"));
  EXPECT_EQ(prediction.instructions.at(0).groups->groups.at(0).size, 3);
}

TEST(NetworkTest, RanksOfAGroupDivideASharedPort) {
  const std::string across_nodes =
      CollectiveModule("all-gather", 16, 1 << 28, "[8,2]<=[2,8]T(1,0)", 2);
  Machine machine = BuiltIn("h100");
  const double own_ports = SecondsOf(across_nodes, machine);
  machine.mutable_networks(1)->set_shared_by_group(true);
  EXPECT_WITHIN(SecondsOf(across_nodes, machine), 8 * own_ports, 0.01);
}

TEST(NetworkTest, ASwitchThatReducesCarriesTheDataOnce) {
  Machine machine = BuiltIn("h100");
  const std::string node = CollectiveModule("all-reduce", 8, 1 << 30);
  const std::string cluster = CollectiveModule("all-reduce", 64, 1 << 30);
  EXPECT_TRUE(FailsWith(TryPredict(node, machine, {.algorithm = kInSwitch}).status(), {"reduces"}));
  for (Network& network : *machine.mutable_networks()) network.set_reduces(true);
  EXPECT_WITHIN(SecondsOf(node, machine), (1 << 30) / 4.5e11, 0.01);
  EXPECT_WITHIN(SecondsOf(cluster, machine), (1 << 30) * (2 * 7 / 8.0 / 4.5e11 + 1 / 8.0 / 5e10),
                0.01);
}

TEST(NetworkTest, ABroadcastStreams) {
  EXPECT_LT(
      SecondsOf(CollectiveModule("collective-broadcast", 16, 1 << 30), BuiltIn("tpu-v5e"), {"16"}),
      1.5 * (1 << 30) / 4.5e10);
}

TEST(NetworkTest, MeasuredRatesAreInterpolated) {
  Machine machine = BuiltIn("h100");
  for (const auto& [bytes, rate] : {std::pair(1 << 20, 1e9), {1 << 24, 4e9}}) {
    Network::MeasuredRate& measured = *machine.mutable_networks(0)->add_measured_rates();
    measured.set_collective("all-gather");
    measured.set_bytes(bytes);
    measured.set_bytes_per_second(rate);
  }
  EXPECT_WITHIN(SecondsOf(CollectiveModule("all-gather", 2, 1 << 22), machine), (1 << 21) / 2e9,
                0.001);
  EXPECT_WITHIN(SecondsOf(CollectiveModule("all-gather", 2, 1 << 26), machine), (1 << 25) / 4e9,
                0.001);
}

}  // namespace
}  // namespace xla_like::simulator
