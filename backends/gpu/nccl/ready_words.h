// How the two ends of a message tell each other that they can start.

#ifndef XLA_LIKE_BACKENDS_GPU_NCCL_READY_WORDS_H_
#define XLA_LIKE_BACKENDS_GPU_NCCL_READY_WORDS_H_

#include <optional>

#include "xla_like/backends/gpu/nccl/nccl.h"
#include "xla_like/core/communicator.h"

namespace xla_like::gpu {

struct ReadyWord {
  NcclId id;  // From a receiver whose channel is new.
  bool from_sender;
};

// One peer's words. Those of its sends and of its receives arrive mixed, one of each at a time.
class ReadyWords {
 public:
  // Empty until the word has come. Keep calling it until then, so that no receive stays pending.
  absl::StatusOr<std::optional<NcclId>> Take(bool from_sender, Communicator& handshakes,
                                             RankId peer, const CallOptions& options);

 private:
  ReadyWord arriving_ = {};
  std::optional<Future> arrival_;
  std::optional<NcclId> from_sender_, from_receiver_;
};

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_NCCL_READY_WORDS_H_
