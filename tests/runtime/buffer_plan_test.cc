#include "absl/strings/substitute.h"
#include "tests/runtime/support.h"

namespace xla_like {
namespace {

bool HasCopyStep(const Job& job) {
  return absl::StrContains(job.executable().ThunksText(), ": copy (");
}

std::string Loop(int trips, absl::string_view updates) {
  constexpr absl::string_view kState = "(s32[], s32[1024], s32[1024])";
  return Module(2, absl::StrCat(CountTo("more", kState, trips), R"(
body {
  s = (s32[], s32[1024], s32[1024]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  a = s32[1024] get-tuple-element(s), index=1
  b = s32[1024] get-tuple-element(s), index=2
  one = s32[] constant(1)
  next = s32[] add(i, one)
  )",
                                updates, R"(
}
ENTRY main {
  a = s32[1024] parameter(0)
  b = s32[1024] parameter(1)
  zero = s32[] constant(0)
  initial = (s32[], s32[1024], s32[1024]) tuple(zero, a, b)
  ROOT loop = (s32[], s32[1024], s32[1024]) while(initial), condition=more, body=body
})"));
}

TEST(BufferPlan, AChainOfUpdatesRunsInTheResult) {
  const auto job = Job::Start(Module(2, R"(
ENTRY main {
  x = s32[4096] parameter(0)
  a = s32[4096] negate(x)
  b = s32[4096] all-reduce(a), replica_groups={}, to_apply=sum
  c = s32[64,64] reshape(b)
  d = s32[64,64] all-reduce(c), replica_groups={}, to_apply=sum
  ROOT e = s32[64,64] negate(d)
})"));
  ASSERT_TRUE(job);
  EXPECT_LT(job->executable().memory_use().temporaries, 4096 * 4);
  job->SetArgument(0, {Ints(4096, 1), Ints(4096, 2)});
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(0), PerDevice(2, Ints(4096, 6)));
  EXPECT_EQ(job->Argument(0)[1], Ints(4096, 2));
}

TEST(BufferPlan, TemporariesShareMemoryWithEachOtherAndTheResult) {
  std::string text = "ENTRY main {\n  v0 = s32[4096] parameter(0)\n";
  for (int i = 1; i <= 9; ++i) {
    absl::StrAppend(&text, "  v", i, " = s32[4096] collective-permute(v", i - 1,
                    "), source_target_pairs={{0,1},{1,0}}\n");
  }
  const auto job = Job::Start(Module(2, text + "}"));
  ASSERT_TRUE(job);
  EXPECT_EQ(job->executable().memory_use().temporaries, 4096 * 4);
  job->NumberArguments();
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(0)[0], job->Argument(0)[1]);
}

TEST(BufferPlan, StepsAreReorderedToLowerThePeak) {
  std::string text = "ENTRY main {\n  s0 = s32[64,64] parameter(0)\n";
  for (int i = 1; i <= 8; ++i) {
    absl::StrAppend(&text, "  d", i, " = s32[64,64] dot(s0, s0), lhs_contracting_dims={1}, ",
                    "rhs_contracting_dims={0}\n");
  }
  for (int i = 1; i <= 8; ++i) {
    absl::SubstituteAndAppend(&text, R"(
  a$0 = s32[64,64] add(s$1, d$0)
  s$0 = s32[64,64] all-reduce(a$0), replica_groups={}, to_apply=sum)",
                              i, i - 1);
  }
  const auto job = Job::Start(Module(1, text + "\n}"));
  ASSERT_TRUE(job);
  EXPECT_LT(job->executable().memory_use().temporaries, 4 * 64 * 64 * 4);
  job->SetArgument(0, {Ints(4096, 1)});
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(0)[0], Ints(4096, 1 + 8 * 64));
}

TEST(BufferPlan, LoopStateIsUpdatedInPlace) {
  const auto job = Job::Start(Loop(3, R"(
  c = s32[1024] all-reduce(a), replica_groups={}, to_apply=sum
  update = s32[1] reshape(next)
  d = s32[1024] dynamic-update-slice(b, update, i)
  ROOT r = (s32[], s32[1024], s32[1024]) tuple(next, c, d))"));
  ASSERT_TRUE(job);
  EXPECT_FALSE(HasCopyStep(*job));
  EXPECT_LT(job->executable().memory_use().temporaries, 4096);
  job->SetArgument(0, {Ints(1024, 1), Ints(1024, 2)});
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(1)[0], Ints(1024, 12));
  Ints updated = {1, 2, 3};
  updated.resize(1024);
  EXPECT_EQ(job->Result(2)[1], updated);
}

TEST(BufferPlan, LoopStateThatCannotBeOverwrittenAlternates) {
  for (int trips : {0, 1, 2, 3}) {
    const auto job = Job::Start(Loop(trips, R"(
  c = s32[1024] collective-permute(a), source_target_pairs={{0,1},{1,0}}
  d = s32[1024] negate(b)
  ROOT r = (s32[], s32[1024], s32[1024]) tuple(next, c, d))"));
    ASSERT_TRUE(job);
    EXPECT_FALSE(HasCopyStep(*job));
    job->NumberArguments();
    for (int run = 0; run < 2; ++run) {
      XL_ASSERT_OK(job->Execute());
      EXPECT_EQ(job->Result(1)[0], job->Argument(0)[trips % 2]);
    }
  }
}

TEST(BufferPlan, LoopStateMaySwap) {
  for (int trips : {1, 2}) {
    const auto job =
        Job::Start(Loop(trips, "ROOT r = (s32[], s32[1024], s32[1024]) tuple(next, b, a)"));
    ASSERT_TRUE(job);
    job->NumberArguments();
    XL_ASSERT_OK(job->Execute());
    EXPECT_EQ(job->Result(1), job->Argument(trips % 2));
    EXPECT_EQ(job->Result(2), job->Argument(1 - trips % 2));
  }
}

TEST(BufferPlan, DonatedArgumentsMaySwap) {
  const auto job = Job::Start(Module(1, R"(
ENTRY main {
  a = s32[2] parameter(0)
  b = s32[2] parameter(1)
  ROOT r = (s32[2], s32[2]) tuple(b, a)
})",
                                     ", input_output_alias={{0}: (0, {}), {1}: (1, {})}"));
  ASSERT_TRUE(job);
  EXPECT_EQ(job->executable().memory_use().donatable, 16);
  job->NumberArguments();
  job->Donate();
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Argument(0)[0], (Ints{3, 4}));
  EXPECT_EQ(job->Argument(1)[0], (Ints{1, 2}));
}

TEST(BufferPlan, ADonatedArgumentThatACollectiveReadsIsReturnedWhereItLies) {
  const auto job = Job::Start(Module(2, R"(
ENTRY main {
  x = s32[1024] parameter(0)
  y = s32[1024] all-reduce(x), replica_groups={}, to_apply=sum
  ROOT r = (s32[1024], s32[1024]) tuple(y, x)
})",
                                     ", input_output_alias={{1}: (0, {})}"));
  ASSERT_TRUE(job);
  EXPECT_EQ(job->executable().memory_use().temporaries, 0);
  job->SetArgument(0, {Ints(1024, 1), Ints(1024, 2)});
  job->Donate();
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Argument(0)[1], Ints(1024, 2));
  EXPECT_EQ(job->Result(0)[1], Ints(1024, 3));
}

TEST(BufferPlan, ASharedComputationIsPlannedOnce) {
  std::string text = "f0 {\n  x = s32[] parameter(0)\n  ROOT y = s32[] add(x, x)\n}\n";
  for (int level = 1; level <= 20; ++level) {
    absl::StrAppend(&text, level == 20 ? "ENTRY f" : "f", level, " {\n  x = s32[] parameter(0)\n",
                    "  ROOT y = s32[] conditional(x, x, x), branch_computations={f", level - 1,
                    ", f", level - 1, "}\n}\n");
  }
  const auto job = Job::Start(Module(1, text));
  ASSERT_TRUE(job);
  EXPECT_LT(job->executable().ThunksText().size(), 5000);
  job->SetArgument(0, {{-21}});
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(0)[0], Ints{-42});
}

TEST(BufferPlan, RefusesWhatCannotFit) {
  const std::string text = Module(2, R"(
ENTRY main {
  ROOT x = s32[1048576,16777216] iota(), iota_dimension=0
})");
  EXPECT_TRUE(FailsWith(RunOnThreads(text, {}).status(), {"131072.0 GiB", "2 devices"}));
}

}  // namespace
}  // namespace xla_like
