// What needs no runtime. tests/passes compares the results of each pass.

#include "xla_like/hlo/passes/pipeline.h"

#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

absl::StatusOr<std::unique_ptr<HloModule>> AfterPasses(absl::string_view text,
                                                       const PipelineOptions& options = {}) {
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, ParseAndVerify(text));
  XL_ASSIGN_OR_RETURN(const DeviceGrid grid, InferDeviceGrid(*module));
  XL_RETURN_IF_ERROR(RunPasses(*module, {grid}, options));
  return module;
}

TEST(PipelineTest, StopsAfterAPass) {
  constexpr absl::string_view kText = "f { x = f32[] parameter(0) y = copy(x) z = abs(y) }";
  EXPECT_EQ((*AfterPasses(kText, {.stop_after = "inline"}))->entry()->instruction_count(), 3);
  EXPECT_EQ((*AfterPasses(kText, {.optimize = false}))->entry()->instruction_count(), 2);
  EXPECT_TRUE(FailsWith(AfterPasses(kText, {.stop_after = "fuse"}).status(),
                        {"layouts, async", "\"fuse\""}));
  EXPECT_TRUE(FailsWith(AfterPasses(kText, {.disabled = {"inline"}}).status(), {"optional"}));
}

TEST(PipelineTest, RefusesAModuleThatIsNotPartitioned) {
  EXPECT_TRUE(FailsWith(
      AfterPasses("main { x = f32[8] parameter(0), sharding={devices=[2]<=[2]} y = abs(x) }")
          .status(),
      {"<hlo>:1:8:", "not yet partitioned", "compile().as_text()"}));
  for (const char* text : {
           R"(f { x = f32[8] parameter(0) y = abs(x), sharding={devices=[2]<=[2]} }
              main { x = f32[8] parameter(0) y = conditional(s32[] constant(0), x), branch_computations={f} })",
           R"(main {
                x = f32[8] parameter(0), sharding={devices=[2]<=[2]}
                y = f32[16] all-gather(x), replica_groups={{0,1}}, dimensions={0}
              })"}) {
    EXPECT_TRUE(FailsWith(AfterPasses(text).status(), {"not yet partitioned"})) << text;
  }
}

TEST(PipelineTest, LocalizesShardMapsInXlasOwnNotation) {
  const auto with_tile = [](absl::string_view tile) {
    return AfterPasses(absl::StrCat(
        R"(main {
      x = f32[8,2] parameter(0)
      a = f32[8,2] custom-call(x), custom_call_target="Sharding", sharding={devices=[2,1,2]0,2,1,3 last_tile_dim_replicate}
      b = )",
        tile, R"( custom-call(a), custom_call_target="SPMDFullToShardShape", sharding={manual}
      c = f32[4,8] custom-call(b), custom_call_target="SPMDShardToFullShape", sharding={devices=[1,4]<=[4]}
    })"));
  };
  XL_ASSERT_OK_AND_ASSIGN(const auto module, with_tile("f32[4,2]"));
  EXPECT_EQ(module->entry()->root()->shape().ToString(), "f32[4,2]");
  EXPECT_EQ(module->entry()->instruction_count(), 1);
  EXPECT_TRUE(FailsWith(with_tile("f32[2,2]").status(), {"\"b\"", "f32[4,2], found f32[2,2]"}));
}

TEST(PipelineTest, KeepsTheOptionsOfCustomCalls) {
  XL_ASSERT_OK_AND_ASSIGN(const auto module, AfterPasses(R"(
    f {
      x = f32[] parameter(0)
      custom-call = f32[] custom-call(x), custom_call_target="t", backend_config={k = 1}
    }
    main {
      x = f32[] parameter(0)
      a = call(x), to_apply=f
      b = f32[] custom-call(x), custom_call_target="t", backend_config={k = 2}
      r = tuple(copy(a), b)
    })"));
  EXPECT_EQ(module->entry()->root()->operand(0)->annotations().backend_config, "{k = 1}");
  EXPECT_EQ(module->entry()->root()->operand(1)->annotations().backend_config, "{k = 2}");
}

// Recursion over the chain would overflow the stack, and a search of the users would take minutes.
TEST(PipelineTest, TakesLongChainsAndManyUsers) {
  constexpr int kCount = 100000;
  std::string text = "main { v0 = f32[4] parameter(0)\n";
  for (int i = 1; i <= kCount; ++i) {
    absl::StrAppend(&text, "v", i, i % 2 == 0 ? " = copy(v" : " = add(v0, v", i - 1, ")\n");
  }
  XL_ASSERT_OK_AND_ASSIGN(const auto module, AfterPasses(text + "}"));
  EXPECT_EQ(module->entry()->instruction_count(), 1 + kCount / 2);
}

}  // namespace
}  // namespace xla_like
