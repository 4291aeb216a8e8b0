#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "xla_like/cli/simulate/report.h"
#include "xla_like/cli/simulate/svg_plot.h"
#include "xla_like/cli/units.h"

namespace xla_like::simulate {
namespace {

constexpr size_t kMaxRows = 200;

constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2328; background: #fff;
       max-width: 1140px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; overflow-wrap: anywhere }
h2 { font-size: 1.1em; margin: 1.8em 0 .4em; overflow-wrap: anywhere }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .3em 1.2em }
dt, figcaption, th { color: #57606a }
dd { margin: 0; overflow-wrap: anywhere }
.bar { display: flex; gap: 2px; height: 22px; margin-top: 1.4em }
.bar div, .legend i { background: currentColor }
.legend { margin: .4em 0; font-size: 13px }
.legend span { display: inline-block; margin-right: 1.3em }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: .4em }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(460px, 100%), 1fr));
         gap: 0 2.5em }
figure { margin: 0 }
figcaption { font-size: 13px }
svg { width: 100% }
text { font-size: 12px; fill: #57606a }
.label { fill: #1f2328; stroke: #fff; stroke-width: 3; paint-order: stroke }
.grid { stroke: #e1e4e8 }
circle { fill: currentColor; fill-opacity: .8 }
polyline { fill: none; stroke: currentColor; stroke-width: 2 }
.s0 polyline { stroke-width: 3; stroke-dasharray: 6 6 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px }
th, td { padding: .25em .7em; text-align: left; border-bottom: 1px solid #e1e4e8 }
td:first-child { overflow-wrap: anywhere; min-width: 6em }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.s0 { color: #0072b2 } .s1 { color: #e69f00 } .s2 { color: #009e73 } .s3 { color: #cc79a7 }
.s4 { color: #d55e00 } .s5 { color: #56b4e9 } .s6 { color: #333 } .s7 { color: #7b52ab }
</style>
)";

std::string LegendEntry(size_t index, absl::string_view name) {
  return absl::StrFormat(R"(<span><i class="s%d"></i>%s</span>)", index, EscapeHtml(name));
}

std::string AsHtml(const simulator::Split& time) {
  constexpr const char* kNames[] = {"compute", "memory bandwidth", "latency", "network bandwidth"};
  std::string bar, legend;
  for (size_t i = 0; i < std::size(kNames); ++i) {
    const double seconds = time.*simulator::Split::kParts[i];
    if (seconds <= 0) continue;
    absl::StrAppendFormat(&bar, R"(<div style="flex:%.3f" class="s%d"></div>)",
                          100 * seconds / time.total(), i);
    legend += LegendEntry(i, absl::StrCat(kNames[i], " ", Seconds(seconds)));
  }
  return bar.empty()
             ? ""
             : absl::StrFormat(R"(<div class="bar">%s</div><p class="legend">%s</p>)", bar, legend);
}

std::string AsHtml(const Plot& plot) {
  const std::string svg = AsSvg(plot);
  if (svg.empty()) return "";
  std::string legend;
  for (size_t i = 0; i < plot.series.size(); ++i) {
    if (!plot.series[i].points.empty()) legend += LegendEntry(i, plot.series[i].name);
  }
  return absl::StrFormat(
      "<figure><h2>%s</h2>%s<p class=\"legend\">%s</p><figcaption>%s</figcaption></figure>\n",
      EscapeHtml(plot.title), svg, legend, EscapeHtml(plot.caption));
}

std::string AsHtml(const Table& table) {
  const auto row_of = [&](const std::vector<std::string>& cells, bool is_heading) {
    std::string row = "<tr>";
    for (size_t i = 0; i < cells.size(); ++i) {
      absl::StrAppend(&row, is_heading ? "<th" : "<td",
                      table.headings[i].starts_with('>') ? R"( class="number">)" : ">",
                      EscapeHtml(absl::StripPrefix(cells[i], is_heading ? ">" : "")));
    }
    return row + "\n";
  };
  std::string html =
      absl::StrCat("<h2>", EscapeHtml(table.title), "</h2><div class=\"scroll\"><table>",
                   row_of(table.headings, true));
  const size_t shown = std::min(table.rows.size(), kMaxRows);
  for (const auto& row : std::span(table.rows).first(shown)) html += row_of(row, false);
  html += "</table></div>\n";
  if (shown < table.rows.size())
    absl::StrAppend(&html, "<p>and ", table.rows.size() - shown, " more</p>");
  if (!table.footnote.empty()) absl::StrAppend(&html, "<p>", EscapeHtml(table.footnote), "</p>");
  return html;
}

}  // namespace

std::string AsHtml(const Report& report) {
  const std::string title = EscapeHtml(report.title);
  std::string html = absl::StrCat(kHead, "<title>", title, "</title>\n<h1>", title, "</h1>\n<dl>");
  for (const auto& [name, fact] : report.facts) {
    absl::StrAppend(&html, "<dt>", EscapeHtml(name), "<dd>", EscapeHtml(fact), "\n");
  }
  absl::StrAppend(&html, "</dl>", AsHtml(report.time), "<div class=\"plots\">");
  for (const Plot& plot : report.plots) html += AsHtml(plot);
  html += "</div>\n";
  for (const Table& table : report.tables) html += AsHtml(table);
  return html + "</html>\n";
}

}  // namespace xla_like::simulate
