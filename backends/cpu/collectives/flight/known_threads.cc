#include "xla_like/backends/cpu/collectives/flight/known_threads.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "xla_like/backends/cpu/collectives/flight/thread_states.h"
#include "xla_like/core/thread_waits.h"

namespace xla_like::flight {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than the library holds any lock that a thread may be sleeping on.
constexpr std::chrono::milliseconds kBetweenLooks{40};

// Null for a thread of the library.
using Threads = std::map<pid_t, std::shared_ptr<ThreadWaits>>;
// WaitOf each of the program's threads.
using Waits = std::map<pid_t, uint64_t>;

struct Stake {
  uint64_t value;
  Clock::time_point noted;
};

struct Registry {
  std::mutex mutex;
  Threads threads;
  pid_t forking_thread = 0;
  std::optional<Waits> waits;  // At the last look.
  Clock::time_point waits_since, next_look;
  std::map<const void*, Stake> stakes;
  Rest rest;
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
  registry.stakes.clear();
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

// A number that differs from one wait of the thread to the next. None if it may go on without
// another thread of the program.
std::optional<uint64_t> WaitOf(pid_t thread, const ThreadWaits* issuer, OutsideWakers wakers) {
  if (issuer != nullptr) {
    if (const ThreadWaits::State state = issuer->Read(); !state.awaited.empty()) {
      return state.episode;
    }
  }
  return SleepsUntilAnotherThreadActs(thread, wakers) ? TimesAsleep(thread) : std::nullopt;
}

std::optional<Waits> AllWaits(const Threads& known) {
  const std::vector<pid_t> all = ThreadsOfThisProcess();
  if (all.empty()) return std::nullopt;
  OutsideWakers wakers = {.signal_handlers = HasSignalHandlers()};
  std::map<pid_t, const ThreadWaits*> programs;
  for (pid_t thread : all) {
    if (const auto found = known.find(thread); found != known.end()) {
      if (found->second != nullptr) programs[thread] = found->second.get();
    } else if (const ThreadOwner owner = OwnerByName(thread); owner == ThreadOwner::kProgram) {
      programs[thread] = nullptr;
    } else {
      wakers.grpc |= owner == ThreadOwner::kGrpc;
    }
  }
  Waits waits;
  for (const auto& [thread, issuer] : programs) {
    const std::optional<uint64_t> wait = WaitOf(thread, issuer, wakers);
    if (!wait.has_value()) return std::nullopt;
    waits[thread] = *wait;
  }
  return waits;
}

// None unless every device has been looked at since the threads began their waits.
std::optional<uint64_t> SumOfStakes(const Registry& registry) {
  uint64_t sum = 0;
  for (const auto& [device, stake] : registry.stakes) {
    if (stake.noted < registry.waits_since) return std::nullopt;
    sum += stake.value;
  }
  return sum;
}

}  // namespace

void RegisterThisThread(ThreadRole role) { thread_local const Registration registration(role); }

void ExpectNoNewIssuers() { expects_no_new_issuers = true; }

void NoteStake(const void* device, uint64_t stake, Clock::time_point now) {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().stakes[device] = {stake, now};
}

void ForgetStake(const void* device) {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().stakes.erase(device);
}

void LookAtThreads() {
  if (expects_no_new_issuers) return;
  Registry& registry = TheRegistry();
  std::unique_lock lock(registry.mutex);
  const Clock::time_point now = Clock::now();
  if (now < registry.next_look) return;
  const Threads known = registry.threads;
  const std::optional<Waits> before = registry.waits;
  const std::optional<uint64_t> stakes = SumOfStakes(registry);
  lock.unlock();
  std::optional<Waits> waits = AllWaits(known);
  lock.lock();
  // Threads that wake one another may each be asleep when they are read, but not twice alike.
  const bool alike = waits.has_value() && waits == before;
  registry.rest = alike && stakes.has_value() ? Rest{now, *stakes} : Rest();
  if (waits != registry.waits) registry.waits_since = Clock::now();
  registry.waits = std::move(waits);
  registry.next_look = Clock::now() + kBetweenLooks;
}

Rest LastRest() {
  if (expects_no_new_issuers) return {Clock::now()};
  const std::lock_guard lock(TheRegistry().mutex);
  return TheRegistry().rest;
}

}  // namespace xla_like::flight
