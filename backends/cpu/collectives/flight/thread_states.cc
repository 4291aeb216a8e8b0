#include "xla_like/backends/cpu/collectives/flight/thread_states.h"

#include <dirent.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace xla_like::flight {
namespace {

// How names start. The library names the threads that cannot register.
constexpr char kLibraryName[] = "xla_like.";
constexpr const char* kGrpcNames[] = {"grpc_global_tim", "event_engine", "timer_manager",
                                      "default-executo", "resolver-execut"};

// Nobody sends these to make a program go on. The last two are the C library's own.
constexpr int kInternalSignals[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS,     SIGFPE,        SIGSEGV,
                                    SIGSYS, SIGPIPE, SIGXFSZ, __SIGRTMIN, __SIGRTMIN + 1};

std::ifstream FileOf(pid_t thread, const char* name) {
  return std::ifstream(absl::StrCat("/proc/self/task/", thread, "/", name));
}

std::optional<uint64_t> StatusField(pid_t thread, absl::string_view name,
                                    std::ios_base& (*base)(std::ios_base&)) {
  std::ifstream status = FileOf(thread, "status");
  uint64_t value = 0;
  for (std::string word; status >> word;) {
    if (word == name && status >> base >> value) return value;
  }
  return std::nullopt;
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

}  // namespace

std::vector<pid_t> ThreadsOfThisProcess() {
  std::vector<pid_t> threads;
  const std::unique_ptr<DIR, int (*)(DIR*)> all(opendir("/proc/self/task"), closedir);
  if (all == nullptr) return threads;
  while (const dirent* entry = readdir(all.get())) {
    if (pid_t thread = 0; absl::SimpleAtoi(entry->d_name, &thread)) threads.push_back(thread);
  }
  return threads;
}

ThreadOwner OwnerByName(pid_t thread) {
  std::string name;
  FileOf(thread, "comm") >> name;
  const auto begins = [&](const char* start) { return absl::StartsWith(name, start); };
  if (std::ranges::any_of(kGrpcNames, begins)) return ThreadOwner::kGrpc;
  return begins(kLibraryName) ? ThreadOwner::kLibrary : ThreadOwner::kProgram;
}

bool HasSignalHandlers() {
  uint64_t caught = StatusField(gettid(), "SigCgt:", std::hex).value_or(-1);
  for (int signal : kInternalSignals) caught &= ~(uint64_t{1} << (signal - 1));
  return caught != 0;
}

// Joins, locks, condition variables, semaphores and std::future all sleep on a futex.
bool SleepsUntilAnotherThreadActs(pid_t thread, OutsideWakers wakers) {
  int64_t call = 0;
  uint64_t address = 0, operation = 0, value = 0, timeout = 0;
  if (!(FileOf(thread, "syscall") >> call >> std::hex >> address >> operation >> value >>
        timeout)) {
    return false;
  }
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  const bool is_private = (operation & FUTEX_PRIVATE_FLAG) != 0;
  if (call != SYS_futex || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) ||
      timeout != 0 || !(is_private || IsPrivateMemory(address))) {
    return false;
  }
  // A join waits on the number of the thread, which only that thread's end changes.
  if (!is_private && tgkill(getpid(), static_cast<pid_t>(value), 0) == 0) return true;
  // This is how Abseil's locks sleep, and so a call that is blocked in gRPC.
  const bool may_be_in_grpc = is_private && command == FUTEX_WAIT && value == 0;
  return !wakers.signal_handlers && !(wakers.grpc && may_be_in_grpc);
}

std::optional<uint64_t> TimesAsleep(pid_t thread) {
  return StatusField(thread, "voluntary_ctxt_switches:", std::dec);
}

}  // namespace xla_like::flight
