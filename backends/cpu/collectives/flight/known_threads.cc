#include "xla_like/backends/cpu/collectives/flight/known_threads.h"

#include <dirent.h>
#include <unistd.h>

#include <chrono>
#include <map>
#include <mutex>

#include "absl/strings/numbers.h"

namespace xla_like::flight {
namespace {

using Clock = std::chrono::steady_clock;

// Every device of the process asks in each round.
constexpr std::chrono::milliseconds kAnswerLasts{20};

struct Registry {
  std::mutex mutex;
  std::map<pid_t, ThreadRole> roles;
  bool answer = false;
  Clock::time_point answered_at;
};

// Never destroyed, as threads may end after the process's destructors have run.
Registry& TheRegistry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

struct Registration {
  explicit Registration(ThreadRole role) {
    const std::lock_guard lock(TheRegistry().mutex);
    TheRegistry().roles[gettid()] = role;
  }
  ~Registration() {
    const std::lock_guard lock(TheRegistry().mutex);
    TheRegistry().roles.erase(gettid());
  }
};

// Linux lists a process's threads in the order of their start.
bool FindNewThread(const std::map<pid_t, ThreadRole>& roles) {
  DIR* threads = opendir("/proc/self/task");
  if (threads == nullptr) return true;
  bool found = false;
  while (const dirent* entry = readdir(threads)) {
    pid_t thread = 0;
    if (!absl::SimpleAtoi(entry->d_name, &thread)) continue;
    const auto known = roles.find(thread);
    found = known == roles.end() || (found && known->second == ThreadRole::kIssuer);
  }
  closedir(threads);
  return found;
}

}  // namespace

void RegisterThisThread(ThreadRole role) { thread_local const Registration registration(role); }

bool HasNewThread() {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (Clock::now() - registry.answered_at >= kAnswerLasts) {
    registry.answer = FindNewThread(registry.roles);
    registry.answered_at = Clock::now();
  }
  return registry.answer;
}

}  // namespace xla_like::flight
