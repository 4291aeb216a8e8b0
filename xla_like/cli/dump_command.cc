#include "xla_like/cli/dump_command.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "xla_like/cli/module_source.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/printer.h"

namespace xla_like {
namespace {

struct Section {
  const char* name;
  const char* title;
  std::string (*text)(const Executable&);
};

constexpr Section kSections[] = {
    {"hlo", "Optimised HLO", [](const Executable& e) { return PrintModule(e.module()); }},
    {"groups", "Groups", [](const Executable& e) { return e.GroupsText(); }},
    {"buffers", "Buffer plan", [](const Executable& e) { return e.BufferPlanText(); }},
    {"thunks", "Thunks", [](const Executable& e) { return e.ThunksText(); }},
};

constexpr char kExamples[] = R"(
Examples:
  xla_like dump examples/all_reduce.hlo
  xla_like dump step.hlo --show buffers,thunks
  xla_like dump step.hlo --after )";

class DumpCommand : public Command {
 public:
  Help help() const override {
    std::string details = "Passes, in order:\n";
    for (const HloPass& pass : AllPasses()) {
      absl::StrAppendFormat(&details, "  %-27s %s\n", pass.name, pass.summary);
    }
    return {"dump", "Show the optimised HLO, resolved groups, buffer plan and thunks",
            absl::StrCat(details, kExamples, AllPasses().front().name)};
  }

  void DeclareFlags(Flags& flags) override {
    for (const Section& section : kSections) shown_.emplace_back(section.name);
    flags.AddChoices("--show", shown_, shown_, "Which parts to show");
    std::vector<std::string> passes;
    for (const HloPass& pass : AllPasses()) passes.emplace_back(pass.name);
    flags.AddChoice("--after", after_, passes, "Show only the HLO, as this pass leaves it");
    flags.AddChoice("--backend", launch_.backend, RegisteredCollectives(),
                    "With nccl, show what a GPU would run");
    module_.DeclareFlags(flags);
  }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter&) override {
    if (!after_.empty()) return DumpAfterPass();
    XL_ASSIGN_OR_RETURN(const Executable executable, module_.Compile(launch_));
    Json::Members json = ExecutableAsJson(executable);
    std::string text;
    for (const Section& section : kSections) {
      if (std::ranges::count(shown_, section.name) == 0) continue;
      const std::string body = section.text(executable);
      if (shown_.size() > 1) {
        absl::StrAppend(&text, text.empty() ? "" : "\n", "== ", section.title, " ==\n");
      }
      absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(body), "\n");
      json.emplace_back(section.name, body);
    }
    return CommandResult{text, Json::Object(json)};
  }

 private:
  absl::StatusOr<CommandResult> DumpAfterPass() const {
    XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, module_.Parse());
    CompileOptions options = module_.options();
    options.passes.stop_after = after_;
    XL_ASSIGN_OR_RETURN(const std::string text, ModuleTextAfterPasses(std::move(module), options));
    return CommandResult{text, Json::Object({{"after", after_}, {"hlo", text}})};
  }

  ModuleSource module_;
  LaunchOptions launch_;
  std::vector<std::string> shown_;
  std::string after_;
};

}  // namespace

std::unique_ptr<Command> MakeDumpCommand() { return std::make_unique<DumpCommand>(); }

}  // namespace xla_like
