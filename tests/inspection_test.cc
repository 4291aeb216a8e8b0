// `xla_like check` and `xla_like dump`.

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "xla_like/hlo/passes/pipeline.h"
#include "xla_like/io/json.h"
#include "xla_like/tests/command_process.h"
#include "xla_like/tests/modules.h"

namespace xla_like {
namespace {

TEST(CheckTest, DoesNotRunTheModule) {
  // The loop's predicate depends on the rank, which earns a warning.
  const Ending endless = RunCommand({"check", "-"}, kEndlessModule);
  EXPECT_TRUE(endless.Complained({"warning", "possible deadlock"}, /*expected_status=*/0));
  EXPECT_TRUE(absl::StrContains(endless.out, "valid on 3 ranks")) << endless.out;
  EXPECT_TRUE(RunCommand({"check", "examples/mesh.hlo", "--json"})
                  .Printed({R"("num_partitions": 3)", R"("results": ["u32[3]", "u32[2]"])"}));
}

TEST(DumpTest, ShowsEverySectionOrTheChosenOnes) {
  EXPECT_TRUE(
      RunCommand({"dump", "examples/mesh.hlo"})
          .Printed({"ENTRY", "== Groups ==", "{1,4}", "== Buffer plan ==", "== Thunks =="}));
  const Ending ending = RunCommand({"dump", "--show", "groups", "examples/mesh.hlo", "--json"});
  XL_ASSERT_OK_AND_ASSIGN(const auto sections, ParseJsonObject(ending.out));
  EXPECT_TRUE(sections.contains("groups"));
  EXPECT_FALSE(sections.contains("hlo"));
}

TEST(DumpTest, TheModuleAfterAnyPassStillRuns) {
  for (const HloPass& pass : AllPasses()) {
    const Ending dump =
        RunCommand({"dump", "examples/ring.hlo", "--after", std::string(pass.name)});
    EXPECT_TRUE(
        RunCommand({"run", "-", "--backend=threads"}, dump.out).Printed({"1: 1, 0, 3, 2\n"}))
        << pass.name;
  }
}

TEST(DumpTest, ReadsTheSpellingsOfNewerXla) {
  constexpr char kModule[] = R"(HloModule m
ENTRY e {
  %t = (f32[], (f32[], f32[])) constant((1, (0, -0)))
  ROOT %less = pred[] compare(%t#1#1, %t#1#0), direction=LT, order=TOTAL
})";
  EXPECT_TRUE(RunCommand({"run", "-"}, kModule).Printed({"rank 0: true"}));
  EXPECT_TRUE(RunCommand({"dump", "-"}, absl::StrReplaceAll(kModule, {{"#0", "#2"}}))
                  .Complained({"<stdin>:4:", "an element 2, found (f32[], f32[])"}));
}

TEST(DumpTest, TextAsWindowsSavesItIsTheSameModule) {
  const std::string saved =
      "\xEF\xBB\xBF" + absl::StrReplaceAll(kSumModule, {{"\n", "\r\n"}, {"  ", "\t"}});
  EXPECT_TRUE(
      RunCommand({"dump", "-"}, saved).Printed({RunCommand({"dump", "-"}, kSumModule).out}));
}

}  // namespace
}  // namespace xla_like
