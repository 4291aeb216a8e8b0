#include "xla_like/backends/cpu/collectives/flight/deadlock.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace xla_like::flight {
namespace {

constexpr absl::string_view kDeadlock = "ranks disagree on the order, and wait for one another";
constexpr size_t kMostSidesShown = 6;

using LogSet = std::set<const Log*>;

// A rank, and the operation in which it waits for the next one.
struct Side {
  const Log* log;
  const Entry* entry;
};

const Log* Needed(const Need& need, const Logs& logs) {
  const auto found = logs.find(need.id);
  return found != logs.end() && found->second->version == need.version ? found->second : nullptr;
}

const Log* FirstNeededAmong(const Entry& entry, const LogSet& candidates, const Logs& logs) {
  for (const Need& need : entry.needs) {
    if (const Log* log = Needed(need, logs); candidates.contains(log)) return log;
  }
  return nullptr;
}

// The largest set of blocked ranks in which whatever would unblock one needs another.
LogSet StuckAmong(const std::vector<const Log*>& candidates, const Logs& logs) {
  LogSet stuck;
  for (const Log* log : candidates) {
    if (log->blocked && std::ranges::any_of(log->entries, &Entry::unblocks)) stuck.insert(log);
  }
  std::map<uint64_t, uint64_t> stuck_stakes;  // By Log::stakes.
  const auto has_hope = [&](const Log* log) {
    return (log->stakes != 0 && stuck_stakes[log->stakes] != log->stakes) ||
           std::ranges::any_of(log->entries, [&](const Entry& entry) {
             return entry.unblocks && FirstNeededAmong(entry, stuck, logs) == nullptr;
           });
  };
  do {
    stuck_stakes.clear();
    for (const Log* log : stuck) stuck_stakes[log->stakes] += StakeOf(*log);
  } while (std::erase_if(stuck, has_hope) > 0);
  return stuck;
}

std::vector<Side> CycleFrom(const Log* log, const LogSet& stuck, const Logs& logs) {
  std::vector<Side> path;
  while (std::ranges::count(path, log, &Side::log) == 0) {
    path.push_back({log, &*std::ranges::find_if(log->entries, &Entry::unblocks)});
    log = FirstNeededAmong(*path.back().entry, stuck, logs);
  }
  return {std::ranges::find(path, log, &Side::log), path.end()};
}

const Entry* CollectiveThatNeeds(const Log& waiter, const Log& needed, const Logs& logs) {
  if (!waiter.one_issuer) return nullptr;
  for (const Entry& entry : waiter.entries) {
    if (entry.collective && FirstNeededAmong(entry, {&needed}, logs) != nullptr) return &entry;
  }
  return nullptr;
}

// Starts at the lowest rank, so that all who find the cycle give the same text.
absl::Status DeadlockError(std::vector<Side> cycle) {
  const auto device = [](const Side& side) { return side.log->device; };
  std::ranges::rotate(cycle, std::ranges::min_element(cycle, {}, device));
  std::string text(kDeadlock);
  for (size_t i = 0; i < std::min(cycle.size(), kMostSidesShown); ++i) {
    absl::StrAppend(&text, i == 0 ? ": " : "; ", "rank ", device(cycle[i]), " issued ",
                    cycle[i].entry->operation, " and waits for rank ",
                    device(cycle[(i + 1) % cycle.size()]));
  }
  if (cycle.size() > kMostSidesShown) {
    absl::StrAppend(&text, "; and so on, for ", cycle.size(), " ranks");
  }
  return absl::FailedPreconditionError(text);
}

}  // namespace

std::vector<const Log*> AwaitedLogs(const Log& own, const Logs& logs) {
  std::vector<const Log*> awaited = {&own};
  LogSet seen = {&own, nullptr};
  std::set<uint64_t> processes = {0};
  for (size_t i = 0; i < awaited.size(); ++i) {
    if (const uint64_t stakes = awaited[i]->stakes;
        stakes != StakeOf(*awaited[i]) && processes.insert(stakes).second) {
      for (const auto& [id, log] : logs) {
        if (log->stakes == stakes && seen.insert(log).second) awaited.push_back(log);
      }
    }
    for (const Entry& entry : awaited[i]->entries) {
      for (const Need& need : entry.needs) {
        if (const Log* log = Needed(need, logs); seen.insert(log).second) awaited.push_back(log);
      }
    }
  }
  return awaited;
}

absl::Status FindDeadlock(const Log& own, const Logs& logs) {
  const std::vector<const Log*> awaited = AwaitedLogs(own, logs);
  if (const LogSet stuck = StuckAmong(awaited, logs); stuck.contains(&own)) {
    return DeadlockError(CycleFrom(&own, stuck, logs));
  }
  for (const Log* other : awaited) {
    const Entry* ours = CollectiveThatNeeds(own, *other, logs);
    const Entry* theirs = ours != nullptr ? CollectiveThatNeeds(*other, own, logs) : nullptr;
    if (theirs != nullptr) return DeadlockError({{&own, ours}, {other, theirs}});
  }
  return absl::OkStatus();
}

bool IsDeadlock(const absl::Status& status) {
  return absl::StrContains(status.message(), kDeadlock);
}

std::string DescribeDelay(const Entry& entry, const Logs& logs) {
  std::string text = entry.waits_for;
  LogSet seen = {nullptr};
  for (const Entry* at = &entry; !at->needs.empty() && seen.size() <= kMostSidesShown;) {
    const Log* log = Needed(at->needs[0], logs);
    if (!seen.insert(log).second) break;
    const auto next = std::ranges::find(log->entries, Entry::State::kPending, &Entry::state);
    if (next == log->entries.end() || next->waits_for.empty()) break;
    const std::string name = absl::StrCat("rank ", log->device);
    absl::StrAppend(&text, at->waits_for == name ? ", which" : ", of which " + name, " waits for ",
                    next->waits_for);
    at = &*next;
  }
  return text;
}

}  // namespace xla_like::flight
