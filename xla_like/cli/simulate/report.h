// What a simulation has to say, whether it ends up as text or as a page.

#ifndef XLA_LIKE_CLI_SIMULATE_REPORT_H_
#define XLA_LIKE_CLI_SIMULATE_REPORT_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "xla_like/simulator/program/split.h"

namespace xla_like::simulate {

struct Table {
  std::string title;
  // A heading that begins with '>' is of a column that is aligned right.
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
  size_t rows_in_text = 40;
  std::string footnote;
};

// Both axes are logarithmic. Points that are not positive are left out.
struct Plot {
  struct Point {
    double x, y;
    std::string name;  // Shown when pointed at, and beside the first few of a series of dots.
  };
  struct Series {
    std::string name;
    std::vector<Point> points;
    bool joined = true;
  };
  struct Scale {
    std::string label;
    std::string unit;
  };

  std::string title, caption;
  Scale x, y;
  std::vector<Series> series;
};

// All strings are plain text.
struct Report {
  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;
  simulator::Split time;  // Drawn as a bar, unless it is 0.
  std::vector<Table> tables;
  std::vector<Plot> plots;  // Only on the page.
};

std::string AsText(const Report& report);
// One file, with no script and nothing to fetch.
std::string AsHtml(const Report& report);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_REPORT_H_
