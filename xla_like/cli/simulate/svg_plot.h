// Draws plots for the page.

#ifndef XLA_LIKE_CLI_SIMULATE_SVG_PLOT_H_
#define XLA_LIKE_CLI_SIMULATE_SVG_PLOT_H_

#include <string>

#include "absl/strings/string_view.h"
#include "xla_like/cli/simulate/report.h"

namespace xla_like::simulate {

// Series i has the class "s<i>", which gives it a colour. Empty if there is no point to draw.
std::string AsSvg(const Plot& plot);

std::string EscapeHtml(absl::string_view text);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_SVG_PLOT_H_
