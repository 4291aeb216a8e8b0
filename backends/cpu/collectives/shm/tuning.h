// The sizes at which a clique changes its methods, derived from the machine.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_TUNING_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_TUNING_H_

#include <cstdint>

#include "xla_like/backends/cpu/collectives/transport.h"

namespace xla_like::shm {

constexpr int kMaxRanksOnHost = 1024;

// One rank computes this and sends it to the others, since all must choose alike.
struct Tuning {
  // `cores` counts those that any of the ranks may run on. `crowded` says that the ranks of
  // this clique, or of a larger one around it, outnumber their cores.
  static Tuning For(int num_ranks, int cores, bool crowded);

  bool crowded;
  // A rank that contributes no more than this copies it into its slot, and needs no closing step.
  int64_t eager_bytes;
  // The payload of one slot, and so the chunk of a staged operation.
  int64_t slot_bytes;
  // The payload of one cell of a send's ring.
  int64_t cell_bytes;
  // Results bypass the caches when a rank's buffers together are larger than this.
  int64_t streaming_bytes;
  // How often to look for a peer before an operation is left pending: enough for the line of one
  // that is on time to arrive.
  int brief_spins;
  WaitPolicy wait_policy;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_TUNING_H_
