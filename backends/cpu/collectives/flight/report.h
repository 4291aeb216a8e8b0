// Merges the ranks' logs into one text.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_REPORT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_REPORT_H_

#include <span>
#include <string>
#include <vector>

#include "xla_like/backends/cpu/collectives/flight/bulletin.h"

namespace xla_like::flight {

// "0-3,9-7", for distinct numbers. A long list is cut.
std::string RangesText(const std::vector<int>& numbers);
// "rank 7", "ranks 0-3,7", or nothing.
std::string RanksText(const std::vector<int>& devices);

// Whether its device has died or fallen silent.
bool IsLost(const Log& log);

// Shows the latest log of each device, and those that read the same only once. There is no final
// newline. Empty without logs.
std::string Report(std::span<const Log> logs);

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_REPORT_H_
