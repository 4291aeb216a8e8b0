#include "xla_like/simulator/machine/machine.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/module.h"

namespace xla_like::simulator {
namespace {

constexpr std::pair<absl::string_view, absl::string_view> kBuiltIn[] = {
#include "xla_like/simulator/machine/built_in.inc"
};

// The parser names no field when a value is wrong, so the message shows the line.
class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  explicit FirstError(const SourceText& source) : source_(source) {}

  void AddError(int line, int column, const std::string& message) override {
    status_.Update(line < 0 ? InvalidArgument(source_.file_name, ": ", message)
                            : ErrorAt(source_, {line + 1, column + 1}, InvalidArgument(message)));
  }
  const absl::Status& status() const { return status_; }

 private:
  const SourceText& source_;
  absl::Status status_;
};

}  // namespace

std::vector<std::string> BuiltInMachineNames() {
  std::vector<std::string> names;
  for (const auto& [name, text] : kBuiltIn) names.emplace_back(name);
  return names;
}

std::optional<absl::string_view> BuiltInMachineText(absl::string_view name) {
  for (const auto& [known, text] : kBuiltIn) {
    if (known == name) return text;
  }
  return std::nullopt;
}

absl::StatusOr<Machine> ParseMachine(absl::string_view text, absl::string_view origin) {
  // The parser counts a tab as several columns.
  const SourceText source{std::string(origin),
                          absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"),
                                              {{"\t", " "}, {"\r\n", "\n"}, {"\r", "\n"}})};
  FirstError error(source);
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  Machine machine;
  if (!parser.ParseFromString(source.text, &machine)) return error.status();
  if (machine.name().empty()) machine.set_name(source.file_name);
  XL_RETURN_IF_ERROR(WithContext(CheckMachine(machine), origin));
  return machine;
}

std::string PrintMachine(const Machine& machine) {
  std::string text;
  google::protobuf::TextFormat::PrintToString(machine, &text);
  return text;
}

std::optional<int> FindMemory(const Machine& machine, Memory::Kind kind) {
  const auto found = std::ranges::find(machine.memories(), kind, &Memory::kind);
  if (found == machine.memories().end()) return std::nullopt;
  return found - machine.memories().begin();
}

}  // namespace xla_like::simulator
