#include "xla_like/cli/check_command.h"

#include "xla_like/cli/module_source.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/analysis/deadlocks.h"

namespace xla_like {
namespace {

constexpr char kDetails[] =
    R"(A certain deadlock is an error, which `run` refuses too. A possible one is a warning.

Examples:
  xla_like check step.hlo
  xla_like check step.hlo --num_replicas 8 --json)";

class CheckCommand : public Command {
 public:
  Help help() const override {
    return {"check", "Verify a module and look for deadlocks, without running it", kDetails};
  }

  void DeclareFlags(Flags& flags) override { module_.DeclareFlags(flags); }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter&) override {
    XL_ASSIGN_OR_RETURN(const Executable executable, module_.Compile());
    const DeadlockReport deadlocks = FindDeadlocks(executable.module(), executable.grid());
    XL_RETURN_IF_ERROR(deadlocks.certain);
    std::vector<Json> warnings;
    for (const std::string& warning : deadlocks.possible) {
      WarnOnStandardError(warning);
      warnings.emplace_back(warning);
    }
    Json::Members json = ExecutableAsJson(executable);
    json.emplace_back("warnings", Json::Array(warnings));
    json.emplace_back("followed_to_the_end", deadlocks.complete);
    const char* verdict = !warnings.empty() ? "It may get stuck; see the warnings"
                          : deadlocks.complete
                              ? "No deadlock was found"
                              : "No deadlock was found, but it is too long to follow to its end";
    return CommandResult{absl::StrCat("The module is valid on ", DescribeGrid(executable), "\n",
                                      DescribeMemory(executable), "\n", verdict, "\n"),
                         Json::Object(json)};
  }

 private:
  ModuleSource module_;
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace xla_like
