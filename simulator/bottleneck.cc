#include "xla_like/simulator/bottleneck.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace xla_like::simulator {
namespace {

std::string NameOfCause(double Split::*part, const InstructionCost& row) {
  if (part == &Split::compute) return "Compute on the " + row.limit;
  if (part != &Split::latency) return "The bandwidth of " + row.limit;
  return row.request ? "The latency of " + row.limit : "The latency of starting kernels";
}

// An average rank waits this much longer than its communication can account for.
double WaitingForPeers(const Prediction& prediction) {
  double seconds = 0;
  for (const InstructionCost& row : prediction.instructions) {
    if (row.request) seconds += row.time.total();
  }
  return seconds - prediction.time.network - prediction.time.latency;
}

}  // namespace

std::string DescribeBottleneck(const Prediction& prediction) {
  const Split& time = prediction.time;
  if (time.total() == 0 || prediction.instructions.empty()) return "The module does no work.";
  const auto part = std::ranges::max(Split::kParts, {}, [&](auto each) { return time.*each; });
  const InstructionCost& row = *std::ranges::max_element(
      prediction.instructions, {}, [&](const InstructionCost& each) { return each.time.*part; });
  const char* kind = part == &Split::compute   ? "Compute"
                     : part == &Split::memory  ? "Memory traffic"
                     : part == &Split::latency ? "Latency"
                                               : "Network traffic";
  std::string words = absl::StrFormat(
      "%s is the bottleneck. %s takes %.0f%% of the time, and the %s \"%s\" has the most of it.",
      NameOfCause(part, row), kind, 100 * (time.*part) / time.total(), row.opcode, row.name);
  if (const double waiting = WaitingForPeers(prediction) / time.total(); waiting > 0.05) {
    absl::StrAppendFormat(&words, " An average rank waits for slower ones %.0f%% of the time.",
                          100 * waiting);
  }
  return words;
}

}  // namespace xla_like::simulator
