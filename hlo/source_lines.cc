#include "xla_like/hlo/source_lines.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace xla_like {
namespace {

// The length of the number, word or quoted string that `text` starts with.
size_t TokenLength(absl::string_view text) {
  if (!absl::StartsWith(text, "\""))
    return std::min(text.find_first_of(" \t\r\n,={}\""), text.size());
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

// In text such as `{op_name="a" source_line=3}`.
absl::string_view Field(absl::string_view text, absl::string_view name) {
  while (!text.empty()) {
    const absl::string_view token = text.substr(0, std::max<size_t>(TokenLength(text), 1));
    text.remove_prefix(token.size());
    if (token == name && absl::ConsumePrefix(&text, "=")) return text.substr(0, TokenLength(text));
  }
  return "";
}

std::string Place(absl::string_view quoted_file, absl::string_view line) {
  std::string file;
  if (quoted_file.size() < 3 || line.empty() ||
      !absl::CUnescape(quoted_file.substr(1, quoted_file.size() - 2), &file)) {
    return "";
  }
  return absl::StrCat(file, ":", line);
}

}  // namespace

absl::string_view SourceLines::Row(absl::string_view title, absl::string_view number) const {
  if (!rows_.has_value()) return "";
  const auto found = rows_->find({title, number});
  return found == rows_->end() ? "" : found->second;
}

std::string SourceLines::InProgram(const HloModule& module, const Annotations& annotations) {
  if (!rows_.has_value()) {
    rows_.emplace();
    absl::string_view title;
    for (absl::string_view line : absl::StrSplit(module.header().stack_frame_tables, '\n')) {
      line = absl::StripAsciiWhitespace(line);
      const absl::string_view first = line.substr(0, TokenLength(line));
      if (!first.empty() && first == line) title = line;
      (*rows_)[{title, first}] = absl::StripAsciiWhitespace(line.substr(first.size()));
    }
  }
  const absl::string_view metadata = annotations.metadata;
  std::string text = Place(Field(metadata, "source_file"), Field(metadata, "source_line"));
  if (text.empty()) {
    const absl::string_view frame = Row("StackFrames", Field(metadata, "stack_frame_id"));
    const absl::string_view location = Row("FileLocations", Field(frame, "file_location_id"));
    text = Place(Row("FileNames", Field(location, "file_name_id")), Field(location, "line"));
  }
  return text;
}

std::string SourceLines::Of(const HloInstruction& instruction) {
  const HloModule& module = *instruction.parent()->parent();
  std::string text = InProgram(module, instruction.annotations());
  if (module.source() != nullptr && instruction.position().line != 0) {
    // The folder would only crowd out the program's line.
    const std::string& path = module.source()->file_name;
    absl::StrAppend(&text, text.empty() ? "" : ", ", path.substr(path.rfind('/') + 1), ":",
                    instruction.position().line);
  }
  return text;
}

absl::Status WithProgramLine(const absl::Status& error, const HloModule& module,
                             const Annotations& annotations) {
  if (error.ok() || annotations.metadata.empty()) return error;
  std::string line = SourceLines().InProgram(module, annotations);
  if (line.empty()) return error;
  std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
  return {error.code(), absl::StrCat(error.message(), "\n  from ", line)};
}

}  // namespace xla_like
