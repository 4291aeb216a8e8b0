// The steps of a clique's collectives: each rank posts a slot, then waits for everyone's.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_LOCKSTEP_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_LOCKSTEP_H_

#include <vector>

#include "xla_like/backends/cpu/collectives/shm/member.h"

namespace xla_like::shm {

// Two slots a rank are enough: whoever has posted step s + 1 has finished reading step s. So once a
// step is complete, its slots can be read and the next one written, until the next Post.
class Lockstep {
 public:
  explicit Lockstep(Member& member) : member_(member), control_(member.control()) {}

  // All the steps of an operation carry its signature.
  void BeginOperation(const Signature& signature) {
    control_.rank(member_.rank()).signature = signature;
    digest_ = signature.Digest();
  }

  Slot& next_slot() const { return control_.slot(member_.rank(), step_ + 1); }
  const Slot& slot(int rank) const { return control_.slot(rank, step_); }
  // `bytes` is the size of the whole payload.
  Block NextPayload(int64_t bytes) const { return control_.Payload(next_slot(), bytes); }
  Block Payload(int rank, int64_t bytes) const { return control_.Payload(slot(rank), bytes); }

  void Post(uint16_t flags = 0);

  // kFinished once all have posted, with one signature. Once a step it spins briefly for them, and
  // meanwhile fetches the start of the part of their long payloads that the caller is going to
  // read.
  struct Wanted {
    int64_t offset = 0;
    int64_t bytes = 0;
  };
  Progress Poll(Wanted wanted);
  // Whether Post came upon a mismatch, which only this rank's Poll will report.
  bool found_mismatch() const { return tree_found_mismatch_; }

  // The flags that every rank set in the completed step.
  uint16_t common_flags() const { return common_flags_; }

  // An error if a rank that has posted has another signature, even while others are missing.
  absl::Status CompareWithPosted() const;
  // Whether the step still needs something of `rank`.
  bool IsWaitingOn(int rank) const;
  std::vector<int> RanksNotPosted() const;

 private:
  bool uses_tree() const { return control_.num_ranks() > kFanIn; }
  bool HasPosted(int rank) const { return slot(rank).step.load() == step_; }
  bool IsComplete() const;
  void ClimbTree();
  Progress Look();

  Member& member_;
  const ControlBlock& control_;
  uint16_t step_ = 0;
  uint16_t common_flags_ = 0;
  uint64_t digest_ = 0;
  int ranks_seen_ = 0;
  int spins_left_ = 0;
  bool tree_found_mismatch_ = false;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_LOCKSTEP_H_
