#include "xla_like/backends/gpu/nccl/ready_words.h"

#include <utility>

#include "xla_like/core/status.h"

namespace xla_like::gpu {

absl::StatusOr<std::optional<NcclId>> ReadyWords::Take(bool from_sender, Communicator& handshakes,
                                                       RankId peer, const CallOptions& options) {
  std::optional<NcclId>& wanted = from_sender ? from_sender_ : from_receiver_;
  while (!wanted.has_value()) {
    if (!arrival_.has_value()) {
      arrival_ = handshakes.Recv({&arriving_, sizeof(arriving_)}, ElementType::kU8, peer, options);
    }
    if (!arrival_->IsReady()) break;
    XL_RETURN_IF_ERROR(arrival_->Await());
    arrival_.reset();
    (arriving_.from_sender ? from_sender_ : from_receiver_) = arriving_.id;
  }
  return std::exchange(wanted, std::nullopt);
}

}  // namespace xla_like::gpu
