#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/module.h"
#include "xla_like/hlo/source_lines.h"

namespace xla_like {
namespace {

// A long line is cut to this many bytes on each side of the column.
constexpr size_t kContextBytes = 160;

absl::string_view LineOf(absl::string_view text, int line) {
  for (; line > 1; --line) text.remove_prefix(text.find('\n') + 1);
  return absl::StripTrailingAsciiWhitespace(text.substr(0, text.find('\n')));
}

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

// The line, and under it a caret.
std::string Excerpt(absl::string_view line, size_t offset) {
  offset = std::min(offset, line.size());
  size_t begin = offset - std::min(offset, kContextBytes);
  size_t end = std::min(line.size(), offset + kContextBytes);
  while (begin < offset && ContinuesCharacter(line[begin])) ++begin;
  while (end > offset && end < line.size() && ContinuesCharacter(line[end])) --end;
  std::string shown = begin > 0 ? "..." : "";
  std::string caret(shown.size(), ' ');
  for (size_t i = begin; i < end; ++i) {
    const char byte = line[i];
    shown += absl::ascii_iscntrl(byte) && byte != '\t' ? '?' : byte;
    if (i < offset && !ContinuesCharacter(byte)) caret += byte == '\t' ? '\t' : ' ';
  }
  return absl::StrCat(shown, end < line.size() ? "..." : "", "\n", caret, "^");
}

}  // namespace

absl::Status ErrorAt(const SourceText& source, SourcePosition position, const absl::Status& error) {
  if (error.ok()) return error;
  return {error.code(),
          absl::StrCat(source.file_name, ":", position.line, ":", position.column, ": ",
                       error.message(), "\n",
                       Excerpt(LineOf(source.text, position.line), position.column - 1))};
}

absl::Status ErrorAt(const HloInstruction& instruction, const absl::Status& error) {
  if (error.ok()) return error;
  absl::Status named(error.code(), absl::StrCat(HloOpcodeName(instruction.opcode()), " \"",
                                                instruction.name(), "\": ", error.message()));
  const HloModule& module = *instruction.parent()->parent();
  const SourceText* source = module.source();
  if (source != nullptr && instruction.position().line != 0) {
    return ErrorAt(*source, instruction.position(), named);
  }
  if (source != nullptr && source->text.empty()) named = WithContext(named, source->file_name);
  return WithProgramLine(named, module, instruction.annotations());
}

}  // namespace xla_like
