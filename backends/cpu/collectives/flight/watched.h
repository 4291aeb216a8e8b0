// What a communicator shows the watchdog, and hears back.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_WATCHED_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_WATCHED_H_

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/heartbeats.h"
#include "xla_like/core/signature.h"

namespace xla_like::flight {

using Clock = std::chrono::steady_clock;

// How many finished operations a communicator remembers, and a log shows.
constexpr int kRemembered = 4;

struct Record {
  Signature signature;
  int32_t lane = 0;
  uint64_t order = 0;  // Issuers::NextOrder.
};

// The first operation of a busy lane.
struct Front {
  Record record;
  Clock::duration waited{};
  bool unblocks = false;     // Entry::unblocks, for any operation of the lane.
  std::vector<int> awaited;  // Transport::AwaitedRanks.
};

struct Observation {
  absl::Status failure;
  uint64_t advances = 0;         // Grows whenever an operation that had to wait gets further.
  std::vector<uint64_t> issued;  // By lane.
  std::vector<Record> finished;
  std::vector<Front> fronts;  // After a failure, as they were then.
  size_t futures_found = 0;
};

// Whom an operation is really waiting for, should it time out.
struct Blame {
  uint64_t order;
  std::string ranks;
};

struct Advice {
  std::string bulletin;  // To be published, unless it is empty.
  std::vector<Blame> blames;
  absl::Status lost_peer;  // Fails the communicator if it has to wait.
  absl::Status verdict;    // Fails it in any case.
};

// Thread-safe. No method runs a caller's code. Those that return false found the communicator busy
// for some milliseconds, and did nothing.
class Watched {
 public:
  // Heartbeats::ShowLife.
  virtual void ShowLife() = 0;
  // `futures` are the identities of those that the device's threads await.
  virtual bool Observe(std::span<const void* const> futures, std::span<PeerNews> news,
                       Observation& observation) = 0;
  virtual bool Advise(const Advice& advice) = 0;

 protected:
  ~Watched() = default;
};

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_WATCHED_H_
