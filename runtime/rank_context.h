// What all the thunks of one rank share.

#ifndef XLA_LIKE_RUNTIME_RANK_CONTEXT_H_
#define XLA_LIKE_RUNTIME_RANK_CONTEXT_H_

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "xla_like/core/collectives.h"
#include "xla_like/runtime/pending_set.h"
#include "xla_like/runtime/plan.h"
#include "xla_like/runtime/recorder.h"

namespace xla_like::runtime {

// The buffer of a send or recv whose context is carried.
struct Transfer {
  const uint32_t number;  // Its place in RankContext::transfers.
  std::vector<CacheLine> data;
  Pending pending;
  bool in_use = false;
  bool finished = false;
};

struct RankContext {
  // A poll costs about as much as touching a few KiB, so cheap thunks share one.
  static constexpr int32_t kWorkBetweenPolls = 32 << 10;

  // Takes in what has finished, without waiting, once thunks have touched enough bytes.
  absl::Status PollAfter(int32_t work) {
    if (pending.empty()) return absl::OkStatus();
    work_since_poll += work;
    return work_since_poll < kWorkBetweenPolls ? absl::OkStatus() : Poll();
  }
  absl::Status Poll();
  // Takes in one operation, waiting if need be. Some operation is pending.
  absl::Status WaitForOne();
  // Notes that `step` is where an error first came from.
  absl::Status Blame(const Step& step, absl::Status error);

  const Plan& plan;
  const DeviceId device;
  const Communicators communicators;  // By Plan::cliques; null where this rank is no member.
  const std::shared_ptr<Workers> workers;
  std::optional<Recorder> recorder;

  PendingSet pending;
  int32_t work_since_poll = 0;
  std::vector<std::unique_ptr<Transfer>> transfers;
  std::vector<std::byte*> kernel_pointers;  // Room for any one kernel's operands and results.
  const Step* failed_step = nullptr;
  // Ends loops that never communicate. Set from any thread.
  std::atomic<bool> aborted = false;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_RANK_CONTEXT_H_
