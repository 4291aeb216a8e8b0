// Tells whether any thread of the program, even one that has issued nothing so far, could still
// act.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_KNOWN_THREADS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_KNOWN_THREADS_H_

#include <chrono>
#include <cstdint>

namespace xla_like::flight {

enum class ThreadRole : uint8_t {
  kIssuer,
  kLibrary,  // It runs the program's code only in callbacks.
};

// Until the thread ends. Only its first call counts.
void RegisterThisThread(ThreadRole role);

// FlightRecorder::ExpectNoNewIssuers.
void ExpectNoNewIssuers();

// The end of any device's wait, in any job, may let the program issue for another device. `stake`
// is the StakeOf its log as of `now`, or 0 if it has no such wait.
void NoteStake(const void* device, uint64_t stake, std::chrono::steady_clock::time_point now);
void ForgetStake(const void* device);

// Looks whether each of the program's threads is in Await, or in a sleep that only another of them
// can end. The caller must hold no lock, as a thread that waited for it would seem so.
void LookAtThreads();

struct Rest {
  // When they all were, according to the last two looks. Otherwise the distant past.
  std::chrono::steady_clock::time_point moment;
  uint64_t stakes = 0;  // Their sum at that moment, or 0 after ExpectNoNewIssuers.
};
Rest LastRest();

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_KNOWN_THREADS_H_
