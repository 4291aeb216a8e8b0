#include "xla_like/backends/cpu/collectives/shm/collective_lane.h"

#include <algorithm>

namespace xla_like::shm {
namespace {

// Values of Slot::target.
constexpr int16_t kNoTarget = -1;
constexpr int16_t kSeveralTargets = -2;

}  // namespace

CollectiveLane::CollectiveLane(Member& member, ShmAlgorithm algorithm)
    : member_(member),
      algorithm_(algorithm),
      lockstep_(member),
      staged_(member, lockstep_),
      direct_(member, lockstep_),
      ragged_(member, lockstep_) {}

Progress CollectiveLane::Begin(const Operation& operation, const Signature& signature) {
  operation_ = &operation;
  signature_ = &signature;
  unit_bytes_ = operation.UnitBytes(member_.num_ranks());
  if (!std::exchange(ran_ahead_, false)) return PostFirstStep();
  phase_ = Phase::kCatchingUp;
  return Advance();
}

Progress CollectiveLane::PostFirstStep() {
  const Operation& operation = *operation_;
  const int64_t unit_bytes = unit_bytes_;
  lockstep_.BeginOperation(*signature_);
  permute_unchecked_ = operation.kind == OperationKind::kPermute;
  if (permute_unchecked_) AnnouncePermute();

  if (operation.kind == OperationKind::kRaggedAllToAll) {
    phase_ = Phase::kRagged;
    return ragged_.Begin(operation, unit_bytes) ? Advance() : Progress::kAdvanced;
  }
  const bool small = staged_.IsSmall(operation.kind, unit_bytes);
  if (unit_bytes > 0 && member_.num_ranks() > 1 &&
      (algorithm_ == ShmAlgorithm::kBySize ? !small : algorithm_ == ShmAlgorithm::kDirect)) {
    phase_ = Phase::kAnnounced;
    direct_.Announce(operation, unit_bytes);
    return Progress::kAdvanced;
  }
  phase_ = Phase::kStaged;
  staged_.Begin(operation, unit_bytes);
  if (!small) return Progress::kAdvanced;
  if (!staged_.IsDoneEarly() || lockstep_.found_mismatch()) return Advance();
  BlockMover::Copy({&operation.send, 0}, {&operation.recv, 0},
                   operation.kind == OperationKind::kBroadcast ? unit_bytes : 0);
  ran_ahead_ = true;
  phase_ = Phase::kIdle;
  return Progress::kFinished;
}

Progress CollectiveLane::Advance() {
  const Progress arrival = lockstep_.Poll(phase_ == Phase::kStaged   ? staged_.wanted()
                                          : phase_ == Phase::kRagged ? ragged_.wanted()
                                                                     : Lockstep::Wanted());
  if (arrival != Progress::kFinished) return arrival;
  if (phase_ == Phase::kCatchingUp) {
    const Progress progress = PostFirstStep();
    return progress == Progress::kBlocked ? Progress::kAdvanced : progress;
  }
  if (std::exchange(permute_unchecked_, false)) {
    if (absl::Status status = CheckPermute(); !status.ok())
      return member_.Failed(std::move(status));
  }
  const Progress progress = ContinuePhase();
  if (progress != Progress::kFinished) return progress;
  // Last, because the result may be the buffer that was sent.
  if (operation_->kind == OperationKind::kPermute && operation_->peer < 0) operation_->recv.Zero();
  phase_ = Phase::kIdle;
  return Progress::kFinished;
}

Progress CollectiveLane::ContinuePhase() {
  if (phase_ == Phase::kStaged) return staged_.Continue();
  if (phase_ == Phase::kRagged) return ragged_.Continue();
  if (phase_ == Phase::kAnnounced && !direct_.IsPossible()) {
    phase_ = Phase::kStaged;
    staged_.Begin(*operation_, unit_bytes_);
    return Progress::kAdvanced;
  }
  if (phase_ != Phase::kClosing) {
    const Progress work = direct_.Work();
    phase_ = work == Progress::kFinished ? Phase::kClosing : Phase::kDirect;
    return work == Progress::kFailed ? work : Progress::kAdvanced;
  }
  if (exposed_result() == nullptr) return Progress::kFinished;
  absl::Status status = member_.CheckStillShared(*exposed_result());
  return status.ok() ? Progress::kFinished : member_.Failed(std::move(status));
}

const BufferView* CollectiveLane::exposed_result() const {
  return phase_ >= Phase::kAnnounced ? direct_.exposed_result() : nullptr;
}

void CollectiveLane::AnnouncePermute() {
  const std::span<const RankId> targets = operation_->targets;
  Slot& slot = lockstep_.next_slot();
  slot.source = operation_->peer;
  slot.target = targets.empty()       ? kNoTarget
                : targets.size() == 1 ? targets[0].value()
                                      : kSeveralTargets;
  if (slot.target != kSeveralTargets) return;
  std::fill_n(slot.is_target.begin(), member_.num_ranks(), false);
  for (RankId target : targets) slot.is_target[target.value()] = true;
}

absl::Status CollectiveLane::CheckPermute() const {
  const int rank = member_.rank();
  for (RankId target : operation_->targets) {
    if (lockstep_.slot(target.value()).source != rank) {
      return PermuteMismatchError(member_.clique(), rank, target.value(), true);
    }
  }
  if (operation_->peer < 0) return absl::OkStatus();
  const Slot& source = lockstep_.slot(operation_->peer);
  if (source.target == kSeveralTargets ? source.is_target[rank] : source.target == rank) {
    return absl::OkStatus();
  }
  return PermuteMismatchError(member_.clique(), operation_->peer, rank, false);
}

}  // namespace xla_like::shm
