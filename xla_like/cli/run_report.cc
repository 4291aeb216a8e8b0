#include "xla_like/cli/run_report.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "xla_like/cli/launcher.h"
#include "xla_like/io/array_comparison.h"

namespace xla_like {
namespace {

constexpr int kPreviewElements = 6;
constexpr int kPreviewLines = 8;
constexpr int kPreviewResults = 16;

// Passes each number and string of `value` to `visit`, with each list's size before its items.
template <typename Value, typename Visitor>
void VisitFields(Value& value, Visitor& visit) {
  const auto visit_all = [&](auto&... fields) { (VisitFields(fields, visit), ...); };
  if constexpr (std::is_arithmetic_v<Value>) {
    visit(&value, sizeof(value));
  } else if constexpr (std::is_same_v<Value, RankReport>) {
    visit_all(value.microseconds, value.previews, value.instruction_times, value.timeline,
              value.magnitudes);
  } else if constexpr (std::is_same_v<Value, Preview>) {
    visit_all(value.text, value.hash_of_all);
  } else if constexpr (std::is_same_v<Value, InstructionTime>) {
    visit_all(value.name, value.opcode, value.calls, value.nanoseconds);
  } else {
    size_t size = value.size();
    visit_all(size);
    value.resize(size);
    if constexpr (std::is_same_v<Value, std::string>) {
      visit(value.data(), size);
    } else {
      for (auto& item : value) visit_all(item);
    }
  }
}

std::string FormatResult(std::span<const RankReport> reports, int result, int first_rank) {
  std::string text;
  const int count = reports.size();
  for (int begin = 0, lines = 0; begin < count; ++lines) {
    if (lines == kPreviewLines) return text + "  ...\n";
    const Preview& preview = reports[begin].previews[result];
    int end = begin + 1;
    while (end < count && reports[end].previews[result] == preview) ++end;
    absl::StrAppend(&text, "  ", RankRange{first_rank + begin, end - begin}.ToString(), ": ",
                    preview.text, "\n");
    begin = end;
  }
  return text;
}

}  // namespace

Preview Preview::Of(const Shape& shape, const std::byte* data) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), shape.byte_size());
  Preview preview = {bytes.empty() ? "(empty)" : "", std::hash<std::string_view>()(bytes)};
  for (int i = 0; i < std::min<int64_t>(shape.element_count(), kPreviewElements); ++i) {
    absl::StrAppend(&preview.text, i == 0 ? "" : ", ", ElementText(shape.type(), data, i));
  }
  if (shape.element_count() > kPreviewElements) preview.text += ", ...";
  return preview;
}

std::string RankReport::Pack() const {
  std::string bytes;
  auto append = [&](void* field, size_t size) { bytes.append(static_cast<char*>(field), size); };
  RankReport copy = *this;
  VisitFields(copy, append);
  return bytes;
}

RankReport RankReport::Unpack(absl::string_view bytes) {
  auto take = [&](void* field, size_t size) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(field), size));
  };
  RankReport report;
  VisitFields(report, take);
  return report;
}

std::vector<double> SlowestTimes(std::span<const RankReport> reports) {
  std::vector<double> slowest = reports.front().microseconds;
  for (const RankReport& report : reports) {
    std::ranges::transform(slowest, report.microseconds, slowest.begin(), std::ranges::max);
  }
  std::ranges::sort(slowest);
  return slowest;
}

std::string FormatPreviews(std::span<const RankReport> reports, std::span<const Shape> shapes,
                           int first_rank) {
  std::string text;
  for (int result = 0; result < std::ssize(shapes); ++result) {
    if (result == kPreviewResults) {
      return absl::StrCat(text, "... and ", shapes.size() - result, " more; --outputs has all\n");
    }
    absl::StrAppend(&text, "out", result, ": ", shapes[result].ToString(), "\n",
                    FormatResult(reports, result, first_rank));
  }
  return text;
}

InstructionProfile::InstructionProfile(std::span<const RankReport> reports)
    : num_executions_(reports.size() * reports.front().microseconds.size()) {
  std::map<std::pair<std::string, std::string>, size_t> positions;
  for (const RankReport& report : reports) {
    for (const InstructionTime& time : report.instruction_times) {
      const auto [position, added] =
          positions.try_emplace({time.name, time.opcode}, totals_.size());
      if (added) totals_.push_back({time.name, time.opcode});
      totals_[position->second].calls += time.calls;
      totals_[position->second].nanoseconds += time.nanoseconds;
    }
  }
  std::ranges::sort(totals_, std::greater(), &InstructionTime::nanoseconds);
}

std::string InstructionProfile::Table() const {
  double all = 0;
  for (const InstructionTime& total : totals_) all += Microseconds(total);
  std::string table =
      absl::StrFormat("%12s %6s %8s  %-20s %s\n", "time, us", "share", "calls", "opcode", "name");
  for (const InstructionTime& total : totals_) {
    absl::StrAppendFormat(&table, "%12.2f %5.1f%% %8g  %-20s %s\n", Microseconds(total),
                          all > 0 ? 100 * Microseconds(total) / all : 0, Calls(total), total.opcode,
                          total.name);
  }
  return table;
}

Json InstructionProfile::AsJson() const {
  std::vector<Json> rows;
  rows.reserve(totals_.size());
  for (const InstructionTime& total : totals_) {
    rows.push_back(Json::Object({{"name", total.name},
                                 {"opcode", total.opcode},
                                 {"calls", Calls(total)},
                                 {"us", Microseconds(total)}}));
  }
  return Json::Array(rows);
}

}  // namespace xla_like
