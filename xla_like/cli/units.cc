#include "xla_like/cli/units.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace xla_like {

std::string Counted(int count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string BytesText(int64_t bytes) {
  if (bytes < 10 << 10) return absl::StrCat(bytes, " B");
  if (bytes < 10 << 20) return absl::StrFormat("%.0f KiB", bytes / 1024.0);
  if (bytes < int64_t{10} << 30) return absl::StrFormat("%.1f MiB", bytes / 0x1p20);
  if (bytes < int64_t{10} << 40) return absl::StrFormat("%.1f GiB", bytes / 0x1p30);
  return absl::StrFormat("%.1f TiB", bytes / 0x1p40);
}

std::string WithUnit(double value, absl::string_view unit) {
  constexpr const char* kPrefixes[] = {"p", "n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  constexpr int kPlain = 4;
  const bool is_time = unit == "s";
  const int thousands =
      value > 0 ? static_cast<int>(std::floor(std::log10(value * 1.00005) / 3)) : 0;
  const int power = is_time ? std::clamp(thousands, -kPlain, 0) : std::clamp(thousands, 0, 6);
  return absl::StrFormat("%.4g%s%s%s", value / std::pow(1e3, power), unit.empty() ? "" : " ",
                         kPrefixes[kPlain + power], unit);
}

}  // namespace xla_like
