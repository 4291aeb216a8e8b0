// The commands, on binary protos.

#include <fstream>
#include <sstream>

#include "xla_like/tests/command_process.h"

namespace xla_like {
namespace {

constexpr char kLowered[] = "hlo/proto/testdata/lowered_for_gpu.pb";
constexpr char kDumped[] = "hlo/proto/testdata/dumped.hlo.pb";

TEST(ProtoTest, RunsWhatJaxWrites) {
  for (const char* path : {kLowered, kDumped}) {
    EXPECT_TRUE(RunCommand({"run", path, "--backend=threads"})
                    .Printed({"0-1: 0, 3, 9, 18, 30, 45", "2-3: 0, 7, 21, 42, 70, 105"}));
  }
  std::stringstream bytes;
  bytes << std::ifstream(kDumped).rdbuf();
  EXPECT_TRUE(RunCommand({"check", "-"}, bytes.str()).Printed({"valid on 4 ranks"}));
  EXPECT_TRUE(RunCommand({"check", "-", "--num_partitions=3"}, bytes.str())
                  .Complained({"<stdin>: all-reduce", "\n  from generate.py:"}));
}

TEST(ProtoTest, DumpWritesOneThatIsACase) {
  const ScratchFolder folder;
  const std::string text = folder.Write("a.hlo", R"(
    sum { a = u32[] parameter(0) b = u32[] parameter(1) ROOT r = add(a, b) }
    main { ROOT r = u32[] all-reduce(replica-id()), replica_groups={}, to_apply=sum })");
  folder.Write("case/case.json", R"({"replicas": 3, "partitions": 1})");
  folder.WriteArray<uint32_t>("case/out0.npy", "u32[3]", {3, 3, 3});
  const std::string proto = folder.Path("case/module.pb");
  for (const char* option : {"--proto_kind=HloProto", "--after=overlap"}) {
    EXPECT_TRUE(
        RunCommand({"dump", text, "--proto", proto, "--num_replicas=3", option}).Printed({}));
    EXPECT_TRUE(RunCommand({"check", proto}).Printed({"3 replicas"}));
    EXPECT_TRUE(RunCommand({"test", folder.Path(), "--backend=threads"}).Printed({"1 passed"}));
  }
  EXPECT_TRUE(RunCommand({"check", "-"}, RunCommand({"dump", proto, "--proto", "-"}).out)
                  .Printed({"3 replicas"}));
  EXPECT_TRUE(RunCommand({"dump", proto, "--proto", proto}).Complained({"module.pb"}));
}

}  // namespace
}  // namespace xla_like
