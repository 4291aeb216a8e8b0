#include "xla_like/backends/cpu/collectives/flight/known_threads.h"

#include <dirent.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "xla_like/core/thread_waits.h"

namespace xla_like::flight {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than the library holds any lock that a thread may be sleeping on.
constexpr std::chrono::milliseconds kBetweenLooks{40};

// How the names of threads start that cannot register: the links', the coordinator's and gRPC's.
constexpr const char* kLibraryNames[] = {"xla_like.", "grpc_global_tim", "event_engine",
                                         "timer_manager"};

// Null for a thread of the library.
using Threads = std::map<pid_t, std::shared_ptr<ThreadWaits>>;
// WaitOf each of the program's threads.
using Waits = std::map<pid_t, uint64_t>;

struct Registry {
  std::mutex mutex;
  Threads threads;
  pid_t forking_thread = 0;
  std::optional<Waits> waits;  // At the last look.
  Clock::time_point next_look, moment_of_rest;
};

std::atomic<bool> expects_no_new_issuers = false;

Registry& TheRegistry();

void BeforeFork() {
  TheRegistry().mutex.lock();
  TheRegistry().forking_thread = gettid();
}

void AfterForkInChild() {
  Registry& registry = TheRegistry();
  const auto own = registry.threads.extract(registry.forking_thread);
  registry.threads.clear();
  if (!own.empty()) registry.threads[gettid()] = own.mapped();
  registry.mutex.unlock();
}

// Never destroyed, as threads may end after the process's destructors have run.
Registry& TheRegistry() {
  static auto* const kRegistry = [] {
    pthread_atfork(
        BeforeFork, [] { TheRegistry().mutex.unlock(); }, AfterForkInChild);
    return new Registry;
  }();
  return *kRegistry;
}

struct Registration {
  explicit Registration(ThreadRole role) {
    const std::lock_guard lock(TheRegistry().mutex);
    TheRegistry().threads[gettid()] =
        role == ThreadRole::kIssuer ? ThreadWaits::OfThisThread() : nullptr;
  }
  ~Registration() {
    const std::lock_guard lock(TheRegistry().mutex);
    TheRegistry().threads.erase(gettid());
  }
};

std::ifstream FileOf(pid_t thread, const char* name) {
  return std::ifstream(absl::StrCat("/proc/self/task/", thread, "/", name));
}

bool HasLibraryName(pid_t thread) {
  std::string name;
  FileOf(thread, "comm") >> name;
  return std::ranges::any_of(kLibraryNames,
                             [&](const char* start) { return absl::StartsWith(name, start); });
}

bool IsPrivateMemory(uint64_t address) {
  std::ifstream maps("/proc/self/maps");
  uint64_t begin = 0, end = 0;
  char dash = 0;
  // "BEGIN-END rw-p ...".
  for (std::string rest; std::getline(maps >> std::hex >> begin >> dash >> end, rest);) {
    if (begin <= address && address < end) return rest.size() > 4 && rest[4] == 'p';
  }
  return false;
}

// Joins, locks, condition variables and std::future all sleep on a futex.
bool SleepsUntilAnotherThreadActs(pid_t thread) {
  int64_t call = 0;
  uint64_t address = 0, operation = 0, value = 0, timeout = 0;
  if (!(FileOf(thread, "syscall") >> call >> std::hex >> address >> operation >> value >>
        timeout)) {
    return false;
  }
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return call == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
         timeout == 0 && ((operation & FUTEX_PRIVATE_FLAG) != 0 || IsPrivateMemory(address));
}

std::optional<uint64_t> TimesAsleep(pid_t thread) {
  std::ifstream status = FileOf(thread, "status");
  uint64_t count = 0;
  for (std::string word; status >> word;) {
    if (word == "voluntary_ctxt_switches:" && status >> count) return count;
  }
  return std::nullopt;
}

// A number that differs from one wait of the thread to the next. None if it may go on by itself.
std::optional<uint64_t> WaitOf(pid_t thread, const ThreadWaits* issuer) {
  if (issuer != nullptr) {
    if (const ThreadWaits::State state = issuer->Read(); !state.awaited.empty()) {
      return state.episode;
    }
  }
  return SleepsUntilAnotherThreadActs(thread) ? TimesAsleep(thread) : std::nullopt;
}

std::optional<Waits> AllWaits(const Threads& known) {
  const std::unique_ptr<DIR, int (*)(DIR*)> all(opendir("/proc/self/task"), closedir);
  if (all == nullptr) return std::nullopt;
  Waits waits;
  while (const dirent* entry = readdir(all.get())) {
    pid_t thread = 0;
    if (!absl::SimpleAtoi(entry->d_name, &thread)) continue;
    const auto found = known.find(thread);
    const ThreadWaits* issuer = found != known.end() ? found->second.get() : nullptr;
    if (found != known.end() ? issuer == nullptr : HasLibraryName(thread)) continue;
    const std::optional<uint64_t> wait = WaitOf(thread, issuer);
    if (!wait.has_value()) return std::nullopt;
    waits[thread] = *wait;
  }
  return waits;
}

}  // namespace

void RegisterThisThread(ThreadRole role) { thread_local const Registration registration(role); }

void ExpectNoNewIssuers() { expects_no_new_issuers = true; }

void LookAtThreads() {
  if (expects_no_new_issuers) return;
  Registry& registry = TheRegistry();
  std::unique_lock lock(registry.mutex);
  const Clock::time_point now = Clock::now();
  if (now < registry.next_look) return;
  const Threads known = registry.threads;
  const std::optional<Waits> before = registry.waits;
  lock.unlock();
  std::optional<Waits> waits = AllWaits(known);
  lock.lock();
  // Threads that wake one another may each be asleep when they are read, but not twice alike.
  registry.moment_of_rest = waits.has_value() && waits == before ? now : Clock::time_point();
  registry.waits = std::move(waits);
  registry.next_look = Clock::now() + kBetweenLooks;
}

Clock::time_point MomentOfRest() {
  if (expects_no_new_issuers) return Clock::now();
  const std::lock_guard lock(TheRegistry().mutex);
  return TheRegistry().moment_of_rest;
}

}  // namespace xla_like::flight
