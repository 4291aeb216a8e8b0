#include "xla_like/cli/simulate/svg_plot.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "xla_like/cli/units.h"

namespace xla_like::simulate {
namespace {

constexpr double kWidth = 540, kHeight = 340;
constexpr double kLeft = 88, kRight = kWidth - 28, kTop = 12, kBottom = kHeight - 48;
constexpr int kMaxTicks = 8;
constexpr double kMarginDecades = 0.2;
constexpr size_t kMaxLabels = 4, kMaxLabelBytes = 24;

// The range of some values, with a margin, laid between two pixels.
class LogScale {
 public:
  LogScale(double from, double to) : from_(from), to_(to) {}

  void Include(double value) {
    low_ = std::min(low_, std::log10(value) - kMarginDecades);
    high_ = std::max(high_, std::log10(value) + kMarginDecades);
  }
  bool empty() const { return high_ < low_; }
  double At(double value) const {
    return from_ + (to_ - from_) * (std::log10(value) - low_) / (high_ - low_);
  }

  // Powers of ten, with their doubles and halves if the range is short.
  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    const int step = static_cast<int>(high_ - low_) / kMaxTicks + 1;
    for (int power = std::floor(low_ / step) * step; power <= high_; power += step) {
      for (int factor : {1, 2, 5}) {
        const double place = power + std::log10(factor);
        if (place < low_ || place > high_ || (factor > 1 && high_ - low_ > 2.5)) continue;
        ticks.push_back(factor * std::pow(10, power));
      }
    }
    return ticks;
  }

 private:
  double from_, to_;
  double low_ = std::numeric_limits<double>::max(), high_ = -low_;
};

bool IsDrawn(const Plot::Point& point) { return point.x > 0 && point.y > 0; }

class Drawing {
 public:
  explicit Drawing(const Plot& plot) : plot_(plot) {
    for (const Plot::Series& series : plot.series) {
      for (const Plot::Point& point : series.points) {
        if (!IsDrawn(point)) continue;
        x_.Include(point.x);
        y_.Include(point.y);
      }
    }
  }

  std::string Finish() && {
    if (x_.empty()) return "";
    DrawAxes();
    // The first series ends up on top.
    for (size_t i = plot_.series.size(); i-- > 0;) DrawSeries(plot_.series[i], i);
    return absl::StrFormat(R"(<svg viewBox="0 0 %g %g" role="img" aria-label="%s">%s</svg>)",
                           kWidth, kHeight, EscapeHtml(plot_.title), svg_);
  }

 private:
  void Text(double x, double y, const char* anchor, absl::string_view text, const char* more = "") {
    absl::StrAppendFormat(&svg_, R"(<text x="%.1f" y="%.1f" text-anchor="%s" %s>%s</text>)", x, y,
                          anchor, more, EscapeHtml(text));
  }

  void DrawAxes() {
    for (double tick : x_.Ticks()) {
      absl::StrAppendFormat(&svg_, R"(<path class="grid" d="M%.1f %gV%g"/>)", x_.At(tick), kTop,
                            kBottom);
      Text(x_.At(tick), kBottom + 17, "middle", WithUnit(tick, plot_.x.unit));
    }
    for (double tick : y_.Ticks()) {
      absl::StrAppendFormat(&svg_, R"(<path class="grid" d="M%g %.1fH%g"/>)", kLeft, y_.At(tick),
                            kRight);
      Text(kLeft - 8, y_.At(tick) + 4, "end", WithUnit(tick, plot_.y.unit));
    }
    Text((kLeft + kRight) / 2, kHeight - 8, "middle", plot_.x.label);
    Text(-(kTop + kBottom) / 2, 14, "middle", plot_.y.label, "transform=\"rotate(-90)\"");
  }

  void DrawSeries(const Plot::Series& series, size_t index) {
    absl::StrAppendFormat(&svg_, R"(<g class="s%d">)", index);
    std::string line;
    for (const Plot::Point& point : series.points) {
      if (!IsDrawn(point)) continue;
      absl::StrAppendFormat(&line, "%.1f,%.1f ", x_.At(point.x), y_.At(point.y));
      absl::StrAppendFormat(
          &svg_, R"(<circle cx="%.1f" cy="%.1f" r="%g"><title>%s: %s, %s</title></circle>)",
          x_.At(point.x), y_.At(point.y), series.joined ? 2.5 : 5,
          EscapeHtml(point.name.empty() ? series.name : point.name),
          WithUnit(point.x, plot_.x.unit), WithUnit(point.y, plot_.y.unit));
      if (!series.joined && labels_.size() < kMaxLabels) Label(point);
    }
    if (series.joined) absl::StrAppendFormat(&svg_, R"(<polyline points="%s"/>)", line);
    svg_ += "</g>";
  }

  // Under its point, and towards the middle, unless another label is there.
  void Label(const Plot::Point& point) {
    const double x = x_.At(point.x), y = std::min(y_.At(point.y) + 19, kBottom - 8);
    const auto is_near = [&](const Plot::Point& other) {
      return std::abs(other.x - x) < 7 * kMaxLabelBytes && std::abs(other.y - y) < 14;
    };
    if (point.name.empty() || std::ranges::any_of(labels_, is_near)) return;
    labels_.push_back({x, y});
    const bool cut = point.name.size() > kMaxLabelBytes;
    Text(x, y, x < kWidth * 0.65 ? "start" : "end",
         point.name.substr(0, kMaxLabelBytes) + (cut ? "..." : ""), R"(class="label")");
  }

  const Plot& plot_;
  LogScale x_{kLeft, kRight}, y_{kBottom, kTop};
  std::vector<Plot::Point> labels_;
  std::string svg_;
};

}  // namespace

std::string AsSvg(const Plot& plot) { return Drawing(plot).Finish(); }

std::string EscapeHtml(absl::string_view text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace xla_like::simulate
