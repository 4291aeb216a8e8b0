#include "xla_like/hlo/collective_groups.h"

#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

absl::StatusOr<std::unique_ptr<HloModule>> ModuleWith(absl::string_view instruction) {
  return ParseModule(
      absl::StrCat("sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = add(a, b) }",
                   "main { x = f32[2] parameter(0) y = ", instruction, "}"));
}

std::string Groups(absl::string_view instruction, DeviceGrid grid) {
  const auto module = ModuleWith(instruction);
  if (!module.ok()) return module.status().ToString();
  const auto groups = ExpandGroups(*(*module)->entry()->root(), grid);
  if (!groups.ok()) return groups.status().ToString();
  std::string text;
  for (const CliqueKey& group : *groups) text += group.ToString();
  return text;
}

std::string Spelled(absl::string_view groups, int replicas) {
  return Groups(absl::StrCat("all-reduce(x), replica_groups=", groups, ", to_apply=sum"),
                {replicas, 1});
}

TEST(GroupsTest, TheFourModes) {
  const std::string reduce = "all-reduce(x), to_apply=sum, ";
  EXPECT_EQ(Groups(reduce + "replica_groups={{1,0}}", {2, 3}), "{3,0}{4,1}{5,2}");
  EXPECT_EQ(Groups(reduce + "replica_groups={{1,0}}, channel_id=0", {2, 3}), "{3,4,5,0,1,2}");
  EXPECT_EQ(
      Groups(reduce + "replica_groups={{5},{4,0,1,2,3}}, channel_id=1, use_global_device_ids=true",
             {2, 3}),
      "{5}{4,0,1,2,3}");
  EXPECT_EQ(Groups("collective-broadcast(x), replica_groups={{2,0}}, channel_id=1", {2, 3}),
            "{2,0}{5,3}");
}

TEST(GroupsTest, CompactSpellings) {
  EXPECT_EQ(Spelled("[2,3]<=[6]", 6), "{0,1,2}{3,4,5}");
  EXPECT_EQ(Spelled("[3,2]<=[2,3]T(1,0)", 6), "{0,3}{1,4}{2,5}");
  EXPECT_EQ(Spelled("mesh['x'=2,'y'=2,'z'=2] {'z','x'}", 8), "{0,4,1,5}{2,6,3,7}");
  EXPECT_EQ(Spelled("mesh['x'=8] {'x':(2)2}", 8), "{0,2}{1,3}{4,6}{5,7}");
  EXPECT_EQ(Spelled("mesh['x'=2,'y'=2], device_ids=(3,1,0,2) {'x'}", 4), "{3,0}{1,2}");
  EXPECT_EQ(Spelled("mesh['x'=2,'y'=3], device_ids=([3,2]T(1,0)) {'y'}", 6), "{0,2,4}{1,3,5}");
  EXPECT_TRUE(absl::StrContains(Spelled("[2,2]<=[6]", 6), "for 6 ids"));
  EXPECT_TRUE(absl::StrContains(Spelled("mesh['x'=4] {'x','x':(1)2}", 4), "do not overlap"));
  EXPECT_TRUE(absl::StrContains(Spelled("[1,99999999999]<=[99999999999]", 1), "1048576 devices"));
}

TEST(GroupsTest, PairsRepeatInEachReplica) {
  const auto module =
      *ModuleWith("collective-permute(x), channel_id=1, source_target_pairs={{2,0}}");
  XL_ASSERT_OK_AND_ASSIGN(const auto pairs, ExpandPairs(*module->entry()->root(), {2, 3}));
  ASSERT_EQ(pairs.size(), 2);
  EXPECT_EQ(pairs[1].source.value(), 5);
  EXPECT_EQ(pairs[1].target.value(), 3);
}

TEST(DeviceGridTest, FollowsWhatTheModuleImplies) {
  const auto grid = [](absl::string_view instruction, std::optional<int> replicas = std::nullopt) {
    const DeviceGrid found = *InferDeviceGrid(**ModuleWith(instruction), replicas);
    return absl::StrCat(found.replicas, "x", found.partitions);
  };
  constexpr absl::string_view kFlattened =
      "all-reduce(x), to_apply=sum, channel_id=1, use_global_device_ids=true, "
      "replica_groups=[1,6]<=[6]";
  EXPECT_EQ(grid("abs(x)"), "1x1");
  EXPECT_EQ(grid("f32[6] all-gather(x), dimensions={0}"), "3x1");
  EXPECT_EQ(grid("f32[12] all-gather(x), dimensions={0}, channel_id=1, replica_groups={{0,1}}"),
            "2x3");
  EXPECT_EQ(grid("collective-permute(x), channel_id=1, source_target_pairs={{4,0}}"), "1x5");
  EXPECT_EQ(grid(kFlattened), "1x6");
  EXPECT_EQ(grid(kFlattened, 2), "2x3");
  EXPECT_TRUE(FailsWith(InferDeviceGrid(**ModuleWith("abs(x)"), 0).status(), {"0 replicas"}));
}

}  // namespace
}  // namespace xla_like
