#include "xla_like/backends/cpu/collectives/shm/lockstep.h"

#include <algorithm>

namespace xla_like::shm {

void Lockstep::Post(uint16_t flags) {
  Slot& own = next_slot();
  own.flags = flags;
  own.digest = digest_;
  own.step.store(++step_);
  common_flags_ = flags;
  ranks_seen_ = 0;
  spins_left_ = member_.tuning().brief_spins;
  if (uses_tree()) {
    ClimbTree();
    if (!tree_found_mismatch_) control_.rank(member_.rank()).last_step_climbed = step_;
  } else if (member_.AnyoneSleeps() && IsComplete()) {
    member_.WakeAll();
  }
}

// The last to arrive at a node checks its children and goes on up, so no step waits for a rank to
// be scheduled just to pass on a message.
void Lockstep::ClimbTree() {
  int index = member_.rank();
  int width = control_.num_ranks();  // Of the level that `index` is on.
  int level_start = -1;              // That level's first node; the slots are the lowest level.
  while (width > 1) {
    const int first_child = index / kFanIn * kFanIn;
    const int children = std::min(kFanIn, width - first_child);
    const int parents_start = level_start < 0 ? 0 : level_start + width;
    TreeNode& node = control_.node(parents_start + index / kFanIn);
    if (node.arrivals.fetch_add(1) + 1 < children) return;
    node.arrivals.store(0, std::memory_order_relaxed);
    const auto combine = [&](const auto& child) {
      common_flags_ &= child.flags;
      tree_found_mismatch_ |= child.digest != digest_;
    };
    for (int child = first_child; child < first_child + children; ++child) {
      level_start < 0 ? combine(slot(child)) : combine(control_.node(level_start + child));
    }
    if (tree_found_mismatch_) return;
    node.flags = common_flags_;
    node.digest = digest_;
    level_start = parents_start;
    index /= kFanIn;
    width = (width + kFanIn - 1) / kFanIn;
  }
  control_.clique().released.store(uint32_t{common_flags_} << 16 | step_);
  if (member_.AnyoneSleeps()) member_.WakeAll();
}

Progress Lockstep::Look() {
  const auto waiting = [&] {
    return member_.CliqueFailed() ? Progress::kFailed : Progress::kBlocked;
  };
  if (uses_tree()) {
    if (tree_found_mismatch_) return member_.Failed(CompareWithPosted());
    const uint32_t released = control_.clique().released.load();
    if (static_cast<uint16_t>(released) != step_) return waiting();
    common_flags_ = released >> 16;
    return Progress::kFinished;
  }
  for (; ranks_seen_ < control_.num_ranks(); ++ranks_seen_) {
    if (ranks_seen_ == member_.rank()) continue;
    if (!HasPosted(ranks_seen_)) return waiting();
    if (slot(ranks_seen_).digest != digest_) return member_.Failed(CompareWithPosted());
    common_flags_ &= slot(ranks_seen_).flags;
  }
  return Progress::kFinished;
}

Progress Lockstep::Poll(Wanted wanted) {
  constexpr int64_t kPrefetchedBytes = 512;
  const int64_t prefetched = uses_tree() ? 0 : std::min(wanted.bytes, kPrefetchedBytes);
  for (;; --spins_left_) {
    for (int rank = ranks_seen_; prefetched > 0 && rank < control_.num_ranks(); ++rank) {
      if (rank == member_.rank()) continue;
      const std::byte* payload =
          AddressOf<std::byte>(Payload(rank, kPrefetchedBytes) + wanted.offset);
      for (int64_t at = 0; at < prefetched; at += kCacheLineBytes) __builtin_prefetch(payload + at);
    }
    const Progress progress = Look();
    if (progress != Progress::kBlocked || spins_left_ == 0) return progress;
    PauseSpinning();
  }
}

// Nobody completes a step with a mismatch, so the signatures stay as they are.
absl::Status Lockstep::CompareWithPosted() const {
  const int rank = member_.rank();
  for (int other = 0; other < control_.num_ranks(); ++other) {
    if (HasPosted(other) && slot(other).digest != digest_) {
      return MismatchError(member_.clique(), rank, control_.rank(rank).signature, other,
                           control_.rank(other).signature);
    }
  }
  return absl::OkStatus();
}

bool Lockstep::IsWaitingOn(int rank) const {
  if (!uses_tree()) return !HasPosted(rank);
  return control_.rank(rank).last_step_climbed.load() != step_ && !IsComplete();
}

bool Lockstep::IsComplete() const {
  if (uses_tree()) return static_cast<uint16_t>(control_.clique().released.load()) == step_;
  for (int rank = 0; rank < control_.num_ranks(); ++rank) {
    if (!HasPosted(rank)) return false;
  }
  return true;
}

std::vector<int> Lockstep::RanksNotPosted() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < control_.num_ranks(); ++rank) {
    if (!HasPosted(rank)) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace xla_like::shm
