#include "xla_like/backends/cpu/collectives/network/signature_audit.h"

#include <cstring>

#include "xla_like/core/status.h"

namespace xla_like::network {

SignatureAudit::SignatureAudit(const CliqueKey& clique, int rank, Link& link)
    : clique_(clique),
      rank_(rank),
      link_(link),
      history_(kRemembered),
      notified_at_(clique.size()) {}

void SignatureAudit::Record(const FrameHeader& header) {
  history_[num_recorded_++ % kRemembered] = header;
}

absl::Status SignatureAudit::Inspect() {
  // Those of later collectives stay where they are until this rank gets that far.
  auto due = [&](int peer, Channel channel) {
    const FrameHeader* header = FrameHeader::Of(link_.Glance(peer, channel));
    return header != nullptr && header->signature.sequence < num_recorded_ ? header : nullptr;
  };
  for (int peer = 0; peer < clique_.size(); ++peer) {
    if (const FrameHeader* frame = due(peer, Channel::kCollectives)) {
      XL_RETURN_IF_ERROR(Compare(peer, *frame));
      // Nobody is going to read it, and it is too old to be compared.
      if (frame->signature.sequence + 1 < num_recorded_) {
        return MismatchError(clique_, rank_, Own(num_recorded_ - 1).signature, peer,
                             frame->signature);
      }
    }
    while (const FrameHeader* notice = due(peer, Channel::kNotices)) {
      XL_RETURN_IF_ERROR(Compare(peer, *notice));
      link_.Release(peer, Channel::kNotices);
    }
  }
  return absl::OkStatus();
}

absl::Status SignatureAudit::Compare(int peer, const FrameHeader& theirs) const {
  const FrameHeader& own = Own(theirs.signature.sequence);
  if (own.signature.sequence != theirs.signature.sequence || own.digest == theirs.digest) {
    return absl::OkStatus();
  }
  return MismatchError(clique_, rank_, own.signature, peer, theirs.signature);
}

bool SignatureAudit::Notify(int peer) {
  if (notified_at_[peer] == num_recorded_) return false;
  std::byte* notice = link_.Reserve(peer, Channel::kNotices);
  if (notice == nullptr) return false;
  std::memcpy(notice, &Own(num_recorded_ - 1), sizeof(FrameHeader));
  link_.Send(peer, Channel::kNotices, sizeof(FrameHeader));
  notified_at_[peer] = num_recorded_;
  return true;
}

}  // namespace xla_like::network
