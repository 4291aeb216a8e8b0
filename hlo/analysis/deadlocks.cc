#include "xla_like/hlo/analysis/deadlocks.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "xla_like/hlo/analysis/replay.h"
#include "xla_like/hlo/analysis/walk.h"

namespace xla_like {
namespace {

using analysis::Ending;
using analysis::Guess;
using analysis::Lanes;
using analysis::Outline;
using analysis::Parting;
using analysis::Replay;
using analysis::Wait;
using analysis::Waits;
using analysis::Walk;

constexpr int kMaxNamedWaits = 6;
constexpr int kMaxWarnings = 10;
constexpr Guess kGuesses[] = {{.trips = 2, .branch = 0},
                              {.trips = 2, .branch = 1},
                              {.trips = 1, .branch = 2},
                              {.trips = 0, .branch = 0}};

// `recv "r" (line 7)`.
std::string Name(const HloInstruction& instruction) {
  const int line = instruction.position().line;
  return absl::StrCat(HloOpcodeName(instruction.opcode()), " \"", instruction.name(), "\"",
                      line == 0 ? "" : absl::StrCat(" (line ", line, ")"));
}

std::string DescribeWait(const Wait& wait) {
  return absl::StrCat("rank ", wait.device, " waits in ", Name(*wait.event->instruction),
                      " for rank ", wait.peer);
}

std::string DescribeStart(const Wait& wait) {
  const HloInstruction& instruction = *wait.event->instruction;
  return absl::StrCat("rank ", wait.device, " starts ", Name(instruction),
                      IsPointToPoint(instruction.opcode())
                          ? " of " + instruction.shape().element(0).ToString()
                          : "");
}

std::string DescribeCycle(const std::vector<Wait>& waits) {
  std::string text = "the waits form a cycle: ";
  for (int i = 0; i < std::min<int>(waits.size(), kMaxNamedWaits); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : "; ", DescribeWait(waits[i]));
  }
  if (waits.size() <= kMaxNamedWaits) return text;
  return absl::StrCat(text, "; and so on, through ", waits.size(), " ranks");
}

std::string Describe(const Ending& ending) {
  const Wait& first = ending.waits[0];
  if (ending.kind == Ending::kCycle) return DescribeCycle(ending.waits);
  if (ending.kind == Ending::kMismatch) {
    return absl::StrCat(DescribeStart(first), " where ", DescribeStart(ending.waits[1]));
  }
  const HloOpcode opcode = first.event->instruction->opcode();
  return absl::StrCat(DescribeWait(first), ", which finishes without ",
                      opcode == HloOpcode::kSend   ? "a recv for it"
                      : opcode == HloOpcode::kRecv ? "a send for it"
                                                   : "joining it");
}

// OK if the devices get through.
absl::Status AsError(const Ending& ending, absl::string_view verdict) {
  if (ending.waits.empty()) return absl::OkStatus();
  std::string message = absl::StrCat(verdict, ": ", Describe(ending));
  for (const Wait& wait : ending.waits) {
    if (wait.event->fork == nullptr || (*wait.event->devices)[wait.peer] != 0) continue;
    absl::StrAppend(&message, "; they part ways at ", Name(*wait.event->fork));
    break;
  }
  return ErrorAt(*ending.waits[0].event->instruction, absl::FailedPreconditionError(message));
}

std::string DescribeParting(const Parting& parting) {
  const auto [low, high] = std::minmax(parting.devices.first, parting.devices.second);
  const absl::Status warning = absl::FailedPreconditionError(absl::StrCat(
      "possible deadlock: ranks ", low, " and ", high, " meet here, but may part ways at ",
      Name(*parting.fork), ", whose predicate is not known to be the same on both"));
  return std::string(ErrorAt(*parting.instruction, warning).message());
}

absl::Status CertainIn(const Walk& walk, const Lanes& lanes) {
  return AsError(Replay(walk.trace(), lanes, Waits::kCertain), "certain deadlock");
}

}  // namespace

DeadlockReport FindDeadlocks(const HloModule& module, DeviceGrid grid) {
  const Outline outline(module);
  if (!outline.can_deadlock) return {};
  Lanes lanes(grid);
  const Walk walk(outline, lanes);
  DeadlockReport report = {.certain = CertainIn(walk, lanes), .complete = walk.complete()};
  if (!report.certain.ok()) return report;

  std::vector<Parting> partings = walk.partings();
  std::ranges::sort(partings, {}, [](const Parting& parting) {
    return std::tie(parting.fork->parent()->name(), parting.fork->name());
  });
  std::set<const HloInstruction*> forks;
  for (const Parting& parting : partings) {
    if (forks.size() == kMaxWarnings || !forks.insert(parting.fork).second) continue;
    report.possible.push_back(DescribeParting(parting));
  }
  const auto try_replay = [&](const Walk& path, absl::string_view verdict) {
    const Ending ending = Replay(path.trace(), lanes, Waits::kPossible);
    report.complete &= ending.kind != Ending::kUnknown;
    if (!ending.waits.empty()) report.possible.emplace_back(AsError(ending, verdict).message());
  };
  try_replay(walk, "possible deadlock, if each operation waits where it stands");
  for (const Guess guess : kGuesses) {
    if (!walk.needs_guesses() || !report.possible.empty()) break;
    try_replay(Walk(outline, lanes, guess), "possible deadlock, for some arguments");
  }
  return report;
}

absl::Status FindCertainDeadlock(const HloModule& module, DeviceGrid grid) {
  const Outline outline(module);
  if (!outline.can_deadlock) return absl::OkStatus();
  Lanes lanes(grid);
  return CertainIn(Walk(outline, lanes), lanes);
}

}  // namespace xla_like
