// Tells whether the program has started a thread that might yet issue something.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_KNOWN_THREADS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_KNOWN_THREADS_H_

#include <cstdint>

namespace xla_like::flight {

enum class ThreadRole : uint8_t {
  kIssuer,
  // The last thread that connecting starts. Those before it may be any library's.
  kProgress,
};

// Until the thread ends. Only its first call counts.
void RegisterThisThread(ThreadRole role);

// Whether a thread that has issued nothing was started after the last connect.
bool HasNewThread();

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_KNOWN_THREADS_H_
