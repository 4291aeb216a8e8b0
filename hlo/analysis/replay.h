// Plays a trace on all its devices, to see whether they reach its end.

#ifndef XLA_LIKE_HLO_ANALYSIS_REPLAY_H_
#define XLA_LIKE_HLO_ANALYSIS_REPLAY_H_

#include <cstdint>
#include <vector>

#include "xla_like/hlo/analysis/trace.h"

namespace xla_like::analysis {

// `device` waits in `event` for `peer`.
struct Wait {
  int device;
  const Event* event;
  int peer;
};

struct Ending {
  enum Kind : uint8_t {
    kFinishes,
    kUnknown,    // The trace is too long.
    kUnmatched,  // The peer of the one wait finishes without a partner for it.
    kMismatch,   // The two waits are each other's partners, and do not fit.
    kCycle,      // Each wait's peer is the next one's device.
  };

  Kind kind = kFinishes;
  std::vector<Wait> waits;
};

enum class Waits : bool { kCertain, kPossible };

Ending Replay(const Trace& trace, const Lanes& lanes, Waits waits);

}  // namespace xla_like::analysis

#endif  // XLA_LIKE_HLO_ANALYSIS_REPLAY_H_
