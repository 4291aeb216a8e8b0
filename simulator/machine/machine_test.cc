#include "xla_like/simulator/machine/machine.h"

#include <set>

#include "absl/strings/str_replace.h"
#include "xla_like/core/test_support.h"
#include "xla_like/simulator/machine/topology.h"

namespace xla_like::simulator {
namespace {

std::string TextOf(absl::string_view name) {
  return std::string(BuiltInMachineText(name).value_or(""));
}

absl::StatusOr<Topology> Place(absl::string_view name, absl::string_view text, int devices) {
  XL_ASSIGN_OR_RETURN(const Machine machine, ParseMachine(TextOf(name), name));
  return Topology::Create(machine, text, devices);
}

std::string Layout(absl::string_view name, absl::string_view text, int devices) {
  const absl::StatusOr<Topology> topology = Place(name, text, devices);
  return topology.ok() ? topology->description() : topology.status().ToString();
}

TEST(MachineTest, BuiltInOnesReadAlikeHoweverTheyAreSaved) {
  EXPECT_EQ(BuiltInMachineNames().size(), 5);
  for (const std::string& name : BuiltInMachineNames()) {
    XL_ASSERT_OK_AND_ASSIGN(const Machine clean, ParseMachine(TextOf(name), "file"));
    EXPECT_EQ(clean.name(), name);
    XL_ASSERT_OK_AND_ASSIGN(
        const Machine saved,
        ParseMachine(
            "\xEF\xBB\xBF" + absl::StrReplaceAll(TextOf(name), {{"\n", "\r\n"}, {"  ", "\t"}}),
            "file"));
    EXPECT_EQ(PrintMachine(saved), PrintMachine(clean));
  }
}

TEST(MachineTest, AnErrorNamesTheField) {
  struct Fault {
    const char *right, *wrong, *named;
  };
  for (const auto& [right, wrong, named] : {
           Fault{"4.5e10", "-1", "networks[0].bytes_per_second"},
           Fault{"4.5e10", "0", "networks[0].bytes_per_second"},
           Fault{"4.5e10", "fast", "bytes_per_second: fast"},
           Fault{"8.1e11", "nan", "memories[1].bytes_per_second"},
           Fault{"1e-5", "inf", "networks[1].latency_seconds"},
           Fault{"latency_seconds: 1e-5", "", "networks[1].latency_seconds"},
           Fault{"latency_seconds: 1e-5", "latency: 1e-5", "\"latency\""},
           Fault{"size: 16", "size: 0", "networks[0].axes[0].size"},
           Fault{"kind: MESH", "kind: TORUS", "\"kind\""},
           Fault{"kind: MESH", "", "networks[0].axes"},
           Fault{"kind: MESH", "kind: MESH reduces: true", "networks[0].reduces"},
           Fault{"\"s8\"", "\"int8\"", "matrix_unit.rates[1].type"},
           Fault{"tile_rows: 128", "tile_rows: 0", "matrix_unit.tile_rows"},
           Fault{"kind: HOST", "kind: MAIN", "memories[2].kind"},
           Fault{"kind: MAIN", "kind: CACHE", "memories: "},
           Fault{"bytes: 134217728", "", "memories[0].bytes"},
           Fault{"vector_unit", "stragglers { probability: 2 slowdown: 2 } vector_unit",
                 "stragglers.probability"},
       }) {
    EXPECT_TRUE(FailsWith(
        ParseMachine(absl::StrReplaceAll(TextOf("tpu-v5e"), {{right, wrong}}), "file").status(),
        {"file:", named}));
  }
  EXPECT_TRUE(FailsWith(ParseMachine("", "file").status(), {"vector_unit"}));
}

TEST(TopologyTest, WrapsWhereTheMachineDoes) {
  EXPECT_EQ(Layout("tpu-v5e", "8x4", 32), "8x4 over ICI (no wraparound)");
  EXPECT_EQ(Layout("tpu-v5e", "4x16", 64), "4x16 over ICI (wraparound along 16)");
  EXPECT_EQ(Layout("tpu-v4p", "4x4x8", 128), "4x4x8 over ICI (with wraparound)");
  EXPECT_EQ(Layout("tpu-v4p", "2x4x8", 64), "2x4x8 over ICI (no wraparound)");
  EXPECT_EQ(Layout("tpu-v4p", "4x4", 16), "4x4 over ICI (no wraparound)");
  EXPECT_EQ(Layout("tpu-v5p", "28x16x20", 8960), "28x16x20 over ICI (with wraparound)");
}

TEST(TopologyTest, FillsInnerNetworksFirst) {
  EXPECT_EQ(Layout("tpu-v5e", "", 1), "1 device");
  EXPECT_EQ(Layout("tpu-v5p", "", 64), "4x4x4 over ICI (with wraparound)");
  EXPECT_EQ(Layout("tpu-v6e", "", 1024), "4 over DCN, each 16x16 over ICI (with wraparound)");
  EXPECT_EQ(Layout("h100", "32", 32), "4 over InfiniBand, each 8 over NVLink");
  EXPECT_EQ(Layout("h100", "2x4x4", 32), "8 over InfiniBand, each 4 over NVLink");
}

TEST(TopologyTest, CutsALongAxisIntoSeveralMeshes) {
  XL_ASSERT_OK_AND_ASSIGN(const Topology topology, Place("tpu-v5e", "32x32", 1024));
  EXPECT_EQ(topology.description(), "4 over DCN, each 16x16 over ICI (with wraparound)");
  EXPECT_EQ(topology.PositionOf(32), 16);
  EXPECT_EQ(topology.PositionOf(16), 256);
  std::set<int> positions;
  for (int device = 0; device < 1024; ++device) positions.insert(topology.PositionOf(device));
  EXPECT_EQ(positions.size(), 1024);
  EXPECT_EQ(*positions.rbegin(), 1023);
}

TEST(TopologyTest, NamesWhatDoesNotFit) {
  EXPECT_TRUE(
      FailsWith(Place("tpu-v5e", "17x2", 34).status(), {"topology 17x2", "networks[0].axes"}));
  for (const char* text : {"4x", "x", "4*4", "0x4", "-4x-4", "65536x65536"}) {
    EXPECT_TRUE(FailsWith(Place("tpu-v5e", text, 16).status(), {"topology", text}));
  }
  XL_ASSERT_OK_AND_ASSIGN(Machine node, ParseMachine(TextOf("h100"), "node"));
  node.mutable_networks()->RemoveLast();
  EXPECT_TRUE(FailsWith(Topology::Create(node, "", 16).status(), {"networks[0].size"}));
}

}  // namespace
}  // namespace xla_like::simulator
