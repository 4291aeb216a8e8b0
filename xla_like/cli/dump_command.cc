#include "xla_like/cli/dump_command.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "xla_like/cli/module_source.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/proto/module_proto.h"
#include "xla_like/hlo/verifier.h"
#include "xla_like/io/pending_files.h"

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
  xla_like dump step.hlo --proto step.pb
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
    flags.AddText("--proto", "FILE", proto_path_,
                  "Only write a binary proto, of the module as read or --after a pass; - for "
                  "standard output");
    flags.AddChoice("--proto_kind", proto_kind_, {"HloModuleProto", "HloProto"},
                    "The message that --proto writes");
    flags.AddChoice("--backend", launch_.backend, RegisteredCollectives(),
                    "With nccl, show what a GPU would run");
    module_.DeclareFlags(flags);
  }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter& progress) override {
    if (proto_path_ == "-") {
      if (progress.silent())
        return InvalidArgument("--json needs standard output, so --proto needs a file");
      proto_path_ = "/dev/stdout";
    }
    if (!proto_path_.empty()) return WriteProto();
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
  absl::StatusOr<std::string> TextAfterPass(std::unique_ptr<HloModule> module) const {
    CompileOptions options = module_.options();
    options.passes.stop_after = after_;
    return ModuleTextAfterPasses(std::move(module), options);
  }

  absl::StatusOr<CommandResult> DumpAfterPass() const {
    XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, module_.Parse());
    XL_ASSIGN_OR_RETURN(const std::string text, TextAfterPass(std::move(module)));
    return CommandResult{text, Json::Object({{"after", after_}, {"hlo", text}})};
  }

  // Verified, and with the numbers of replicas and partitions stated.
  absl::StatusOr<std::unique_ptr<HloModule>> ModuleToWrite() const {
    XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, module_.Parse());
    if (!after_.empty()) {
      XL_ASSIGN_OR_RETURN(const std::string text, TextAfterPass(std::move(module)));
      return ReadModule(text);
    }
    const CompileOptions options = module_.options();
    XL_ASSIGN_OR_RETURN(const DeviceGrid grid,
                        InferDeviceGrid(*module, options.num_replicas, options.num_partitions));
    XL_RETURN_IF_ERROR(VerifyModule(*module, grid));
    module->mutable_header().replica_count = grid.replicas;
    module->mutable_header().num_partitions = grid.partitions;
    return module;
  }

  absl::StatusOr<CommandResult> WriteProto() const {
    XL_RETURN_IF_ERROR(CheckSparesInputs({proto_path_}, {module_.path()}));
    PendingFiles pending;
    XL_ASSIGN_OR_RETURN(const File* file, pending.Add(proto_path_));
    XL_ASSIGN_OR_RETURN(const std::unique_ptr<HloModule> module, ModuleToWrite());
    const ProtoKind kind =
        proto_kind_ == "HloProto" ? ProtoKind::kHloProto : ProtoKind::kHloModuleProto;
    XL_ASSIGN_OR_RETURN(const std::string bytes, SerializeModule(*module, kind));
    XL_RETURN_IF_ERROR(file->Write(bytes));
    XL_RETURN_IF_ERROR(pending.Publish());
    return CommandResult{"", Json::Object({{"proto", proto_path_},
                                           {"proto_kind", proto_kind_},
                                           {"bytes", static_cast<int64_t>(bytes.size())}})};
  }

  ModuleSource module_;
  LaunchOptions launch_;
  std::vector<std::string> shown_;
  std::string after_;
  std::string proto_path_;
  std::string proto_kind_ = "HloModuleProto";
};

}  // namespace

std::unique_ptr<Command> MakeDumpCommand() { return std::make_unique<DumpCommand>(); }

}  // namespace xla_like
