// `xla_like test` on the conformance corpus that XLA_LIKE_CORPUS names.

#include <cstdlib>
#include <deque>

#include "absl/strings/str_split.h"
#include "xla_like/hlo/corpus_reasons.h"
#include "xla_like/tests/command_process.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like {
namespace {

constexpr const char* kValidTiers[] = {"semantics", "jax_lowered", "jax_compiled", "jax_global"};

std::string FolderOf(const std::string& tier) {
  const char* corpus = std::getenv("XLA_LIKE_CORPUS");
  return absl::StrCat(corpus == nullptr ? "XLA_LIKE_CORPUS is not set" : corpus, "/", tier);
}

Ending TestTier(const std::string& tier, const std::string& backend) {
  return RunCommand({"test", FolderOf(tier), "--backend", backend});
}

class CorpusTest : public testing::TestWithParam<const char*> {};

TEST_P(CorpusTest, ValidCasesPass) {
  for (const char* tier : kValidTiers) {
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

TEST(CorpusOnHostsTest, ValidCasesPassOnHostsWithOneTwoAndThreeTasks) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 3});
  setenv("XLA_LIKE_TOKEN", Hosts::kToken, /*overwrite=*/1);
  for (const char* tier : kValidTiers) {
    std::deque<CommandProcess> tasks;
    for (int host : {2, 1, 2, 0, 1, 2}) {
      const Arguments arguments = {"test", FolderOf(tier), "--num_nodes=6",
                                   absl::StrCat("--task_id=", tasks.size()),
                                   absl::StrCat("--address=", Hosts::Ipv4(2), ":7000")};
      XL_ASSERT_OK(hosts->Visit(host, [&] {
        tasks.emplace_back(arguments);
        return absl::OkStatus();
      }));
    }
    for (CommandProcess& task : tasks) {
      EXPECT_TRUE(task.Wait().Printed({&task == &tasks.front() ? " passed, 0 failed" : ""}))
          << tier;
    }
  }
  unsetenv("XLA_LIKE_TOKEN");
}

}  // namespace
}  // namespace xla_like
