// Finds ranks that disagree on a collective even though their frames do not meet.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SIGNATURE_AUDIT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SIGNATURE_AUDIT_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/backends/cpu/collectives/network/frame_header.h"
#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/core/clique.h"

namespace xla_like::network {

// Differing collectives may run differing schedules. Then some rank gets a frame that it does not
// read, or waits for one that never comes. In the second case it sends a notice of what it waits
// for, which turns it into the first.
class SignatureAudit {
 public:
  SignatureAudit(const CliqueKey& clique, int rank, Link& link);

  // Call it for each collective, in order.
  void Record(const FrameHeader& header);

  // Compares every waiting frame and notice with this rank's collective of the same number.
  absl::Status Inspect();

  // Tells `peer` that the latest collective waits for it. Only the first call for that collective
  // sends a notice, and returns true.
  bool Notify(int peer);

 private:
  static constexpr uint64_t kRemembered = 256;

  const FrameHeader& Own(uint64_t sequence) const { return history_[sequence % kRemembered]; }
  absl::Status Compare(int peer, const FrameHeader& theirs) const;

  const CliqueKey& clique_;
  const int rank_;
  Link& link_;
  std::vector<FrameHeader> history_;
  uint64_t num_recorded_ = 0;
  std::vector<uint64_t> notified_at_;  // For each peer, `num_recorded_` at the last notice.
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SIGNATURE_AUDIT_H_
