#include "xla_like/backends/cpu/collectives/shm/shm_transport.h"

#include "absl/strings/str_cat.h"
#include "xla_like/backends/cpu/collectives/shm/pair_lane.h"
#include "xla_like/backends/cpu/collectives/shm/peer_window.h"
#include "xla_like/backends/cpu/collectives/shm/shm_heartbeats.h"
#include "xla_like/core/status.h"

namespace xla_like::shm {
namespace {

class alignas(kApart) ShmTransport final : public Transport {
 public:
  ShmTransport(Membership membership, int rank, ShmAlgorithm algorithm)
      : member_(std::move(membership), rank),
        collectives_(member_, algorithm),
        window_(member_),
        heartbeats_(member_),
        doorbell_(member_.control().rank(rank).doorbell) {
    pairs_.reserve(2 * member_.num_ranks());
    for (int peer = 0; peer < member_.num_ranks(); ++peer) {
      pairs_.emplace_back(member_, rank, peer);
      pairs_.emplace_back(member_, peer, rank);
    }
  }

  Progress Begin(int lane, const Operation& operation, const Signature& signature) override {
    if (member_.CliqueFailed()) return Progress::kFailed;
    if (lane == kCollectiveLane) return collectives_.Begin(operation, signature);
    // A short send would otherwise succeed until the ring is full.
    if (operation.kind == OperationKind::kSend && heartbeats_.IsGone(operation.peer)) [[unlikely]] {
      return member_.Failed(GoneError(operation.peer));
    }
    return pair(lane).Begin(operation, signature);
  }

  Progress Advance(int lane) override {
    return lane == kCollectiveLane ? collectives_.Advance() : pair(lane).Advance();
  }

  absl::Status failure() const override { return member_.failure(); }

  std::vector<int> AwaitedRanks(int lane) override {
    if (lane == kCollectiveLane) return collectives_.lockstep().RanksNotPosted();
    return {pair(lane).peer()};
  }

  absl::Status CheckPeers() override {
    if (member_.CliqueFailed()) return member_.failure();
    if (collectives_.busy()) XL_RETURN_IF_ERROR(collectives_.lockstep().CompareWithPosted());
    bool idle = !collectives_.busy();
    for (const PairLane& lane : pairs_) idle &= !lane.busy();
    for (int peer = 0; peer < member_.num_ranks(); ++peer) {
      // In this order: what a peer posted before it left is visible once its leaving is.
      const bool died = member_.HasDied(peer);
      if ((died && idle) || ((died || member_.HasDeparted(peer)) && IsWaitingOn(peer))) {
        return GoneError(peer);
      }
    }
    return absl::OkStatus();
  }

  void Fail(const absl::Status& reason) override {
    member_.PublishFailure(reason);
    member_.RecallMemory(collectives_.exposed_result());
    window_.Recall();
  }

  Heartbeats* heartbeats() override { return &heartbeats_; }
  PeerMemory* peer_memory() override { return &window_; }

  WaitPolicy wait_policy() const override { return member_.tuning().wait_policy; }

  uint32_t TakeSleepTicket() override {
    ++member_.control().clique().sleepers;
    return doorbell_.TakeTicket();
  }
  void Sleep(uint32_t ticket, std::chrono::nanoseconds limit) override {
    doorbell_.Sleep(ticket, limit);
  }
  void ReturnSleepTicket() override {
    doorbell_.ReturnTicket();
    --member_.control().clique().sleepers;
  }
  void Wake() override { doorbell_.Ring(); }

 private:
  PairLane& pair(int lane) { return pairs_[lane - SendLane(0)]; }

  absl::Status GoneError(int peer) const {
    return absl::UnavailableError(absl::StrCat(
        member_.clique().DescribeRank(peer), " of clique ", member_.clique().ToString(),
        member_.HasDeparted(peer) ? " destroyed its communicator while a peer still needed it"
                                  : " is gone: its process has ended"));
  }

  bool IsWaitingOn(int peer) {
    const auto blocked = [&](int lane) { return pair(lane).busy() && pair(lane).IsBlocked(); };
    return (collectives_.busy() && collectives_.lockstep().IsWaitingOn(peer)) ||
           blocked(SendLane(peer)) || blocked(RecvLane(peer));
  }

  Member member_;
  CollectiveLane collectives_;
  ApartVector<PairLane> pairs_;
  PeerWindow window_;
  ShmHeartbeats heartbeats_;
  Doorbell& doorbell_;
};

}  // namespace

std::unique_ptr<Transport> MakeShmTransport(Membership membership, int rank,
                                            ShmAlgorithm algorithm) {
  return std::make_unique<ShmTransport>(std::move(membership), rank, algorithm);
}

}  // namespace xla_like::shm
