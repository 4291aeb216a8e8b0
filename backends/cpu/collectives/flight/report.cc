#include "xla_like/backends/cpu/collectives/flight/report.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace xla_like::flight {
namespace {

constexpr int kMostRuns = 12;
constexpr size_t kMostGroups = 16;

// Ranks whose logs read the same.
struct Group {
  std::vector<int> devices;
  std::string state, lines;
  int64_t waited_ms = 0;
  bool ordinary = false;  // It only waits for others, so it is the first to be left out.
};

bool Has(const Log& log, Entry::State state) {
  return std::ranges::count(log.entries, state, &Entry::state) != 0;
}

const char* StateText(const Log& log) {
  if (log.presence == Liveness::kDead) return "died; last heard";
  if (log.presence == Liveness::kSilent) return "silent; last heard";
  if (log.presence == Liveness::kAlive && Has(log, Entry::State::kPending)) return "waiting";
  if (Has(log, Entry::State::kFailed)) return "failed";
  return log.presence == Liveness::kLeft ? "left" : "in no operation";
}

// What a rank was waiting for some time before it was lost would only mislead.
std::string Line(const Entry& entry, bool lost) {
  const bool pending = entry.state == Entry::State::kPending;
  std::string line = absl::StrCat(entry.state == Entry::State::kDone ? "done     "
                                  : pending                          ? "pending  "
                                                                     : "failed   ",
                                  entry.operation);
  if (!entry.waits_for.empty() && !lost) {
    absl::StrAppend(&line, pending ? ", waits for " : ", waited for ", entry.waits_for);
  }
  // Names come from users' modules, and the report goes to a terminal.
  std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
  return "\n    " + line;
}

// Of the logs at second hand, an older one may come with later news of a loss.
std::map<int, Log> LatestByDevice(std::span<const Log> logs) {
  std::map<int, Log> latest;
  for (const Log& log : logs) {
    Log& known = latest.try_emplace(log.device, log).first->second;
    if (known.first_hand) continue;
    const Liveness presence = std::max(known.presence, log.presence);
    if (log.first_hand || known.serial < log.serial) known = log;
    if (!log.first_hand) known.presence = presence;
  }
  return latest;
}

std::vector<Group> GroupAlike(std::span<const Log> logs) {
  std::vector<Group> groups;
  std::map<std::string, size_t> places;
  for (const auto& [device, log] : LatestByDevice(logs)) {
    Group own = {.state = StateText(log)};
    for (const Entry& entry : log.entries) {
      own.lines += Line(entry, IsLost(log));
      own.waited_ms = std::max(own.waited_ms, entry.waited_ms);
      own.ordinary |= !entry.waits_for.empty();
    }
    own.ordinary &= !IsLost(log);
    if (log.entries.empty()) own.lines = "\n    no operation is on record";
    const auto [place, is_new] = places.emplace(own.state + own.lines, groups.size());
    Group& group = is_new ? groups.emplace_back(own) : groups[place->second];
    group.devices.push_back(device);
    group.waited_ms = std::max(group.waited_ms, own.waited_ms);
  }
  return groups;
}

}  // namespace

bool IsLost(const Log& log) {
  return log.presence == Liveness::kDead || log.presence == Liveness::kSilent;
}

std::string RangesText(const std::vector<int>& numbers) {
  std::string text;
  int runs = 0;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    if (++runs > kMostRuns) return absl::StrCat(text, " and ", numbers.size() - first, " more");
    while (last + 1 < numbers.size() && std::abs(int64_t{numbers[last + 1]} - numbers[last]) == 1) {
      ++last;
    }
    absl::StrAppend(&text, first == 0 ? "" : ",", numbers[first]);
    if (last > first) absl::StrAppend(&text, last == first + 1 ? "," : "-", numbers[last]);
  }
  return text;
}

std::string RanksText(const std::vector<int>& devices) {
  const std::set<int> sorted(devices.begin(), devices.end());
  if (sorted.empty()) return "";
  return absl::StrCat(sorted.size() == 1 ? "rank " : "ranks ",
                      RangesText({sorted.begin(), sorted.end()}));
}

std::string Report(std::span<const Log> logs) {
  if (logs.empty()) return "";
  std::vector<Group> groups = GroupAlike(logs);
  if (groups.size() > kMostGroups) {
    std::ranges::sort(groups, {},
                      [](const Group& x) { return std::pair(x.ordinary, x.devices[0]); });
  }
  std::string text = "flight report, oldest operation first:";
  std::vector<int> left_out;
  for (size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    if (i >= kMostGroups) {
      left_out.insert(left_out.end(), group.devices.begin(), group.devices.end());
      continue;
    }
    absl::StrAppend(&text, "\n  ", RanksText(group.devices), ": ", group.state);
    if (group.waited_ms >= 1000) absl::StrAppend(&text, " (", group.waited_ms / 1000, "s)");
    text += group.lines;
  }
  if (!left_out.empty()) absl::StrAppend(&text, "\n  ", RanksText(left_out), ": not shown");
  return text;
}

}  // namespace xla_like::flight
