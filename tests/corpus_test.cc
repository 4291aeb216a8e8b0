// `xla_like test` on the conformance corpus that XLA_LIKE_CORPUS names.

#include <cstdlib>

#include "absl/strings/str_split.h"
#include "xla_like/hlo/corpus_reasons.h"
#include "xla_like/tests/command_process.h"

namespace xla_like {
namespace {

Ending TestTier(const std::string& tier, const std::string& backend) {
  const char* corpus = std::getenv("XLA_LIKE_CORPUS");
  if (corpus == nullptr) return {.status = 1, .err = "XLA_LIKE_CORPUS is not set"};
  return RunCommand({"test", corpus + ("/" + tier), "--backend", backend});
}

class CorpusTest : public testing::TestWithParam<const char*> {};

TEST_P(CorpusTest, ValidCasesPass) {
  for (const char* tier : {"semantics", "jax_lowered", "jax_compiled", "jax_global"}) {
    EXPECT_TRUE(TestTier(tier, GetParam()).Printed({" passed, 0 failed"})) << tier;
  }
}

TEST_P(CorpusTest, InvalidCasesAreRefusedForTheirOwnReason) {
  const Ending ending = TestTier("invalid", GetParam());
  ASSERT_TRUE(ending.Printed({"PASS ", " passed, 0 failed"}));
  for (absl::string_view report : absl::StrSplit(ending.out, "PASS ", absl::SkipEmpty())) {
    const absl::string_view folder = report.substr(0, report.find('\n'));
    const std::string name(folder.substr(folder.rfind('/') + 1));
    EXPECT_TRUE(FailsWith(InvalidArgument(report), {"module.hlo:", RefusalReason(name)}));
  }
}

INSTANTIATE_TEST_SUITE_P(, CorpusTest, testing::ValuesIn(kBackends));

}  // namespace
}  // namespace xla_like
