#include "xla_like/cli/check_command.h"

#include "xla_like/cli/module_source.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

constexpr char kDetails[] = R"(Examples:
  xla_like check step.hlo
  xla_like check step.hlo --num_replicas 8 --json)";

class CheckCommand : public Command {
 public:
  Help help() const override {
    return {"check", "Parse, verify and compile a module without running it", kDetails};
  }

  void DeclareFlags(Flags& flags) override { module_.DeclareFlags(flags); }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter&) override {
    XL_ASSIGN_OR_RETURN(const Executable executable, module_.Compile());
    return CommandResult{absl::StrCat("The module is valid on ", DescribeGrid(executable), "\n",
                                      DescribeMemory(executable), "\n"),
                         Json::Object(ExecutableAsJson(executable))};
  }

 private:
  ModuleSource module_;
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace xla_like
