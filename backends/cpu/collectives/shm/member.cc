#include "xla_like/backends/cpu/collectives/shm/member.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/strings/match.h"
#include "xla_like/core/status.h"

namespace xla_like::shm {

Member::Member(Membership membership, int rank)
    : membership_(std::move(membership)), rank_(rank), mover_(num_ranks() + 1) {}

Member::~Member() { control().rank(rank_).departed = true; }

std::optional<int64_t> Member::LocationToRead(const BufferView& view) const {
  if (among_threads()) return reinterpret_cast<intptr_t>(view.data());
  return LocationToWrite(view);
}

std::optional<int64_t> Member::LocationToWrite(const BufferView& view) const {
  if (view.bytes() == 0) return 0;
  if (view.kind() != MemoryKind::kLibrary) return std::nullopt;
  const std::optional<int64_t> offset = membership_.heap->OffsetOf(view);
  return offset.has_value() && among_threads() ? reinterpret_cast<intptr_t>(view.data()) : offset;
}

absl::Status Member::CheckStillShared(const BufferView& view) const {
  if (!membership_.heap->any_detached() || LocationToWrite(view).has_value()) {
    return absl::OkStatus();
  }
  return absl::AbortedError(
      "the receive buffer stopped being shared when an operation of another clique failed");
}

absl::StatusOr<std::byte*> Member::Map(int owner, int64_t location, int64_t bytes) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): among threads, a location is an address.
  if (among_threads()) return reinterpret_cast<std::byte*>(location);
  return membership_.processes[owner]->Map(location, bytes);
}

bool Member::Resolve(int owner, int64_t location, BufferView& pattern) {
  const absl::StatusOr<std::byte*> address = Map(owner, location, pattern.extent());
  if (!address.ok()) [[unlikely]] {
    Failed(address.status());
    return false;
  }
  pattern = pattern.At(*address, among_threads() ? MemoryKind::kPlain : MemoryKind::kLibrary);
  return true;
}

bool Member::Streams(const Operation& operation, double margin) const {
  const int64_t listed = operation.sends.empty() ? 0 : 2 * num_ranks() * operation.sends[0].bytes();
  int64_t footprint = operation.send.bytes() + operation.recv.bytes() + listed;
  if (IsPointToPoint(operation.kind)) footprint *= 2;
  // What was just read in place is in the cache already.
  if (operation.send.data() == operation.recv.data() && listed == 0) footprint = 0;
  return footprint > margin * tuning().streaming_bytes;
}

Progress Member::Failed(absl::Status reason) {
  failure_ = std::move(reason);
  return Progress::kFailed;
}

absl::Status Member::failure() const {
  return !failure_.ok() || !CliqueFailed() ? failure_ : published_failure();
}

absl::Status Member::published_failure() const {
  const int first = control().clique().first_to_fail.load() - 1;
  const RankState& state = control().rank(first);
  absl::Status reason(state.failure_code, state.failure_message.data());
  // It only noticed that another rank was lost, and should not seem to be at fault.
  if (absl::IsUnavailable(reason) && absl::StartsWith(reason.message(), "rank ")) return reason;
  return WithContext(reason, clique().DescribeRank(first), " failed");
}

void Member::PublishFailure(const absl::Status& reason) {
  RankState& state = control().rank(rank_);
  state.failure_code = reason.code();
  reason.message().copy(state.failure_message.data(), state.failure_message.size() - 1);
  int32_t nobody = 0;
  control().clique().first_to_fail.compare_exchange_strong(nobody, rank_ + 1);
  WakeAll();
}

void Member::RecallMemory(const BufferView* written) {
  using std::chrono_literals::operator""ms;
  // Between processes, a late reader finds the heap still mapped and then sees the failure.
  if (written == nullptr && !among_threads()) return;
  const auto patience_ends = std::chrono::steady_clock::now() + 100ms;
  for (int peer = 0; peer < num_ranks(); ++peer) {
    while (control().rank(peer).in_peer_memory.load() != 0 && !HasDied(peer)) {
      // A thread cannot be frozen on its own.
      if (!among_threads() && std::chrono::steady_clock::now() > patience_ends &&
          membership_.heap->Detach(*written)) {
        return;
      }
      std::this_thread::sleep_for(1ms);
    }
  }
}

bool Member::HasDied(int peer) const {
  return !among_threads() && membership_.processes[peer]->HasExited() && !HasDeparted(peer);
}

void Member::WakeAll() const {
  for (int peer = 0; peer < num_ranks(); ++peer) control().rank(peer).doorbell.Ring();
}

}  // namespace xla_like::shm
