// Collectives that copy their data through the ranks' slots, a chunk at each step.
//
// This serves any memory. A small message is the case of one step.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_STAGED_COLLECTIVE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_STAGED_COLLECTIVE_H_

#include "xla_like/backends/cpu/collectives/shm/lockstep.h"

namespace xla_like::shm {

class StagedCollective {
 public:
  StagedCollective(Member& member, Lockstep& lockstep)
      : member_(member), lockstep_(lockstep), sources_(member.num_ranks()) {}

  // Whether staging is the fastest way, whatever the kind of memory.
  bool IsSmall(OperationKind kind, int64_t unit_bytes) const;

  // Posts the first step.
  void Begin(const Operation& operation, int64_t unit_bytes);
  // Call when a step is complete. Reads it, and posts the next if there is one.
  Progress Continue();

  Lockstep::Wanted wanted() const;
  // Whether this rank has posted all that it gives, and takes nothing.
  bool IsDoneEarly() const;

 private:
  // What a slot holds.
  enum class Layout {
    kShared,   // One chunk, for all who need it.
    kPerRank,  // A chunk for each rank.
    // For a reduction in two phases: a slice for each other rank to reduce, and in this rank's own
    // place the slice that it reduced after the step before.
    kSliced,
  };

  struct Range {
    int64_t offset;
    int64_t bytes;
  };

  Layout LayoutFor(OperationKind kind, int64_t unit_bytes) const;
  // The bytes of the unit that a step carries; for kSliced, those that `owner` reduces.
  Range Chunk(int64_t step, int owner = 0) const;
  Block Incoming(int from, int place) const;
  Block Outgoing(int place) const;

  void WriteStep();
  void ReadShared();
  void ReadPerRank();
  void ReadSliced();
  // Lists every rank's contribution at `place` of its slot, but this rank's as `own`.
  std::span<const Block> Contributions(int place, Block own);

  Member& member_;
  Lockstep& lockstep_;
  ApartVector<Block> sources_;

  const Operation* operation_ = nullptr;
  Layout layout_ = Layout::kShared;
  int64_t unit_bytes_ = 0;
  int64_t chunk_bytes_ = 0;
  int64_t payload_bytes_ = 0;
  int64_t step_ = 0;
  bool stream_ = false;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_STAGED_COLLECTIVE_H_
