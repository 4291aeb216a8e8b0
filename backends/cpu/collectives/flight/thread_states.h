// What /proc says of this process's threads.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_THREAD_STATES_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_THREAD_STATES_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace xla_like::flight {

// Empty if they cannot be listed.
std::vector<pid_t> ThreadsOfThisProcess();

enum class ThreadOwner : uint8_t { kProgram, kLibrary, kGrpc };
ThreadOwner OwnerByName(pid_t thread);

// Apart from those for crashes and failed writes.
bool HasSignalHandlers();

// What may end a sleep, although it is no thread of the program.
struct OutsideWakers {
  bool signal_handlers = false;
  bool grpc = false;
};
bool SleepsUntilAnotherThreadActs(pid_t thread, OutsideWakers wakers);

std::optional<uint64_t> TimesAsleep(pid_t thread);

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_THREAD_STATES_H_
