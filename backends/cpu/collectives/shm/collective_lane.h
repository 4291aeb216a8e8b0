// Runs a rank's collectives, choosing for each how its data moves.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_COLLECTIVE_LANE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_COLLECTIVE_LANE_H_

#include "xla_like/backends/cpu/collectives/shm/direct_collective.h"
#include "xla_like/backends/cpu/collectives/shm/lockstep.h"
#include "xla_like/backends/cpu/collectives/shm/ragged_exchange.h"
#include "xla_like/backends/cpu/collectives/shm/staged_collective.h"

namespace xla_like::shm {

// CollectivesOptions::algorithm.
enum class ShmAlgorithm {
  kBySize,
  kStaged,
  kDirect,  // At any size, where the memory allows it.
};

class CollectiveLane {
 public:
  CollectiveLane(Member& member, ShmAlgorithm algorithm);

  Progress Begin(const Operation& operation, const Signature& signature);
  Progress Advance();

  bool busy() const { return phase_ != Phase::kIdle; }
  const Lockstep& lockstep() const { return lockstep_; }
  // The buffer that peers may be writing to now, if any.
  const BufferView* exposed_result() const;

 private:
  enum class Phase { kIdle, kCatchingUp, kStaged, kRagged, kAnnounced, kDirect, kClosing };

  Progress PostFirstStep();
  Progress ContinuePhase();
  void AnnouncePermute();
  absl::Status CheckPermute() const;

  Member& member_;
  const ShmAlgorithm algorithm_;
  Lockstep lockstep_;
  StagedCollective staged_;
  DirectCollective direct_;
  RaggedExchange ragged_;

  const Operation* operation_ = nullptr;
  const Signature* signature_ = nullptr;
  int64_t unit_bytes_ = 0;
  Phase phase_ = Phase::kIdle;
  bool permute_unchecked_ = false;
  // The last operation finished here before its step was complete, which the next must wait for.
  bool ran_ahead_ = false;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_COLLECTIVE_LANE_H_
