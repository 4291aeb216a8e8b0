// When a send or recv is waited for. The runtime and the search for deadlocks must agree on it.

#ifndef XLA_LIKE_HLO_ANALYSIS_TRANSFERS_H_
#define XLA_LIKE_HLO_ANALYSIS_TRANSFERS_H_

#include <set>
#include <vector>

#include "xla_like/hlo/module.h"

namespace xla_like {

// Whether a send or recv goes straight to its done, and nowhere else. Then it is awaited where its
// data is needed; otherwise at the done.
bool IsDirectTransfer(const HloInstruction& start);

// Finds the recv-dones that a send or recv follows by way of its token. Transfers start in order,
// so each is given only for the first one to follow it.
class TokenOrder {
 public:
  std::vector<const HloInstruction*> ReceivesBefore(const HloInstruction& start);

 private:
  std::set<const HloInstruction*> seen_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_ANALYSIS_TRANSFERS_H_
