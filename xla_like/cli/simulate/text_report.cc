#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "xla_like/cli/simulate/report.h"

namespace xla_like::simulate {
namespace {

std::string AsText(const Table& table) {
  std::vector<std::vector<std::string>> rows(1);
  for (const std::string& heading : table.headings) {
    rows[0].emplace_back(absl::StripPrefix(heading, ">"));
  }
  const size_t shown = std::min(table.rows.size(), table.rows_in_text);
  rows.insert(rows.end(), table.rows.begin(), table.rows.begin() + shown);
  std::vector<int> widths(table.headings.size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max<int>(widths[i], row[i].size());
  }
  std::string text = absl::StrCat("\n", table.title, "\n");
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const bool right = table.headings[i].starts_with('>');
      absl::StrAppendFormat(&text, "  %*s", right ? widths[i] : -widths[i], row[i]);
    }
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  if (shown < table.rows.size())
    absl::StrAppend(&text, "  and ", table.rows.size() - shown, " more\n");
  if (!table.footnote.empty()) absl::StrAppend(&text, "  ", table.footnote, "\n");
  return text;
}

}  // namespace

std::string AsText(const Report& report) {
  std::string text = report.title + "\n";
  for (const auto& [name, fact] : report.facts) {
    absl::StrAppendFormat(&text, "%-11s %s\n", name + ":", fact);
  }
  for (const Table& table : report.tables) text += AsText(table);
  // Names come from the user's files, and must not steer the terminal.
  std::ranges::replace_if(
      text, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  return text;
}

}  // namespace xla_like::simulate
