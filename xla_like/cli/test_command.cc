#include "xla_like/cli/test_command.h"

#include "absl/strings/str_replace.h"
#include "xla_like/cli/case_runner.h"
#include "xla_like/cli/module_source.h"
#include "xla_like/core/status.h"
#include "xla_like/io/case_folder.h"

namespace xla_like {
namespace {

constexpr char kDetails[] =
    R"(A case is a folder with module.hlo (or module.pb), arg<I>.npy, out<J>.npy and a case.json such as
  {"replicas": 1, "partitions": 4, "rtol": 1e-5, "atol": 1e-6}
With "error": true, the case passes if the module is refused. A case that crashes, or
takes over twice --timeout, fails.

Examples:
  xla_like test cases
  xla_like test cases/attention cases/moe --backend gloo)";

absl::StatusOr<std::vector<std::string>> FindAllCases(const std::vector<std::string>& roots) {
  std::vector<std::string> all;
  for (const std::string& root : roots) {
    XL_ASSIGN_OR_RETURN(const std::vector<std::string> cases, FindCases(root));
    if (cases.empty()) {
      return absl::NotFoundError(absl::StrCat(
          "no cases under ", root, ": a case is a folder with module.hlo and case.json"));
    }
    all.insert(all.end(), cases.begin(), cases.end());
  }
  return all;
}

class TestCommand : public Command {
 public:
  TestCommand() { options_.launch.timeout = absl::Minutes(1); }

  Help help() const override {
    return {"test", "Run case folders and compare the results with the expected ones", kDetails};
  }

  void DeclareFlags(Flags& flags) override {
    flags.AddTexts("DIR", roots_, "A case, or a folder to search for cases");
    flags.AddInteger("--num_repeats", options_.num_repeats, 1,
                     "Execute each case N times and compare the last results");
    passes_.Declare(flags);
    flags.AddLaunchOptions(options_.launch);
  }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter& progress) override {
    XL_ASSIGN_OR_RETURN(const std::vector<std::string> cases, FindAllCases(roots_));
    options_.compile = passes_.options();
    // The ranks' own deadline comes first, since it can say who waits for whom.
    options_.launch.time_limit = 2 * options_.launch.timeout;
    options_.launch.shares_results = true;
    std::map<std::string, absl::StatusOr<std::string>> known;
    if (options_.launch.uses_gpus() && !options_.launch.joins_job()) {
      known = RunTogether(cases, options_);
    }
    std::vector<Json> rows;
    int passed = 0;
    for (const std::string& folder : cases) {
      const absl::StatusOr<std::string> outcome =
          known.contains(folder) ? known.at(folder) : RunCase(folder, options_);
      const absl::string_view message = outcome.ok() ? *outcome : outcome.status().message();
      passed += outcome.ok();
      ++options_.launch.round;
      progress.Print(absl::StrCat(outcome.ok() ? "PASS " : "FAIL ", folder,
                                  message.empty() ? "" : "\n    ",
                                  outcome.ok() && !message.empty() ? "refused: " : "",
                                  absl::StrReplaceAll(message, {{"\n", "\n    "}}), "\n"));
      rows.push_back(
          Json::Object({{"case", folder}, {"passed", outcome.ok()}, {"message", message}}));
    }
    const int failed = cases.size() - passed;
    return CommandResult{
        absl::StrCat(passed, " passed, ", failed, " failed\n"),
        Json::Object({{"passed", passed}, {"failed", failed}, {"cases", Json::Array(rows)}}),
        failed == 0};
  }

 private:
  std::vector<std::string> roots_;
  PassFlags passes_;
  CaseOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeTestCommand() { return std::make_unique<TestCommand>(); }

}  // namespace xla_like
