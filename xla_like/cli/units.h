// Amounts as the commands print them.

#ifndef XLA_LIKE_CLI_UNITS_H_
#define XLA_LIKE_CLI_UNITS_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace xla_like {

// "1 rank" or "2 ranks".
std::string Counted(int count, absl::string_view noun);

// An amount of memory, in B, KiB or MiB.
std::string BytesText(int64_t bytes);

// "186.4 us" or "1.5 GB": four digits at most, with a decimal prefix. Seconds get none above 1.
std::string WithUnit(double value, absl::string_view unit);
inline std::string Seconds(double seconds) { return WithUnit(seconds, "s"); }

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_UNITS_H_
