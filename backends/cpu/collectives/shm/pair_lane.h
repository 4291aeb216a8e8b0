// One end of the sends from one rank to another.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PAIR_LANE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PAIR_LANE_H_

#include "xla_like/backends/cpu/collectives/shm/member.h"

namespace xla_like::shm {

// A message goes through the pair's ring of cells, a chunk in each. A large one that the receiver
// can read in place takes a single cell, which refers to it.
class PairLane {
 public:
  PairLane(Member& member, int from, int to) : member_(member), from_(from), to_(to) {}

  Progress Begin(const Operation& operation, const Signature& signature);
  Progress Advance();

  bool busy() const { return operation_ != nullptr; }
  int peer() const { return from_ == member_.rank() ? to_ : from_; }
  // Whether only the peer can move a busy lane on.
  bool IsBlocked();

 private:
  Cell& next_cell() const { return member_.control().cell(from_, to_, cells_); }
  int64_t NextChunkBytes() const;
  // Whether at most `cells` of those sent are unread.
  bool ReceiverIsWithin(int cells);
  Progress Send();
  Progress Receive();
  Progress ReceiveInPlace(const Cell& cell);

  Member& member_;
  const int from_, to_;
  bool reserved_ = false;
  uint64_t cells_ = 0;           // Written or read, ever.
  uint64_t known_consumed_ = 0;  // Spares the sender most looks at the receiver's line.

  const Operation* operation_ = nullptr;
  const Signature* signature_ = nullptr;
  int64_t bytes_ = 0;
  int64_t position_ = 0;
  int spins_left_ = 0;
  bool referenced_ = false;  // The sender has posted a reference to its buffer.
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_PAIR_LANE_H_
