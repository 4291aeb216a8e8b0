#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

void FromAllMembers(const Phase& phase, int64_t offset, StepList& steps) {
  for (int member = 0; member < phase.size; ++member) {
    steps.From(member == phase.self ? phase.Source(offset) : phase.Addend(member, false));
  }
}

// Each member starts with a different peer, so that no receiver is everyone's first.
void WriteExchange(const Phase& phase, int stage, StepList& steps) {
  const auto [offset, count] = phase.Whole();
  if (stage == 1) return FromAllMembers(phase, offset, steps.Add(count).To(phase.Result(offset)));
  steps.Add(count).From(phase.Source(offset));
  for (int distance = 1; distance < phase.size; ++distance) {
    steps.To(phase.Addend(phase.Neighbor(distance), false));
  }
}

void SendShares(const Phase& phase, StepList& steps) {
  for (int distance = 1; distance < phase.size; ++distance) {
    const int owner = phase.Neighbor(distance);
    const auto [offset, count] = phase.Share(owner);
    steps.Add(count).From(phase.Source(offset));
    steps.To(Reduces(phase.pattern) ? phase.Addend(owner, false) : phase.Peer(owner));
  }
}

// A frame with a finished share. In a reduce, a sum over only some of the ranks stays partial.
Place Finished(const Phase& phase, int member) {
  const int ranks = phase.siblings.Start(phase.size) - phase.siblings.Start(0);
  Place frame = phase.Peer(member);
  frame.partial = phase.pattern == Pattern::kReduce && ranks < phase.problem->num_ranks;
  return frame;
}

bool GetsResult(const Phase& phase, int member) {
  if (phase.pattern == Pattern::kReduce) return member == phase.root;
  return phase.pattern == Pattern::kBroadcast ? member != phase.root : Spreads(phase.pattern);
}

void FinishOwnShare(const Phase& phase, StepList& steps) {
  const auto [offset, count] = phase.Share(phase.self);
  const bool is_root = phase.self == phase.root;
  steps.Add(count);
  if (Reduces(phase.pattern)) {
    if (is_root || phase.pattern != Pattern::kReduce) steps.To(phase.Result(offset));
    FromAllMembers(phase, offset, steps);
  } else if (phase.pattern == Pattern::kBroadcast && !is_root) {
    steps.From(phase.Peer(phase.root)).To(phase.Result(offset));
  } else {
    steps.From(phase.Source(offset));
    if (!phase.in_place()) steps.To(phase.Result(offset));
  }
  for (int distance = 1; distance < phase.size; ++distance) {
    const int peer = phase.Neighbor(distance);
    if (GetsResult(phase, peer)) steps.To(Finished(phase, peer));
  }
}

// The root of a broadcast has the shares already.
void CollectShares(const Phase& phase, StepList& steps) {
  const bool receives = GetsResult(phase, phase.self);
  if (!receives && (phase.pattern != Pattern::kBroadcast || phase.in_place())) return;
  for (int distance = 1; distance < phase.size; ++distance) {
    const int owner = phase.Neighbor(-distance);
    const auto [offset, count] = phase.Share(owner);
    steps.Add(count)
        .From(receives ? Finished(phase, owner) : phase.Source(offset))
        .To(phase.Result(offset));
  }
}

void WriteDirect(const Phase& phase, int stage, StepList& steps) {
  if (stage == 1) return FinishOwnShare(phase, steps);
  if (stage == 2) return CollectShares(phase, steps);
  const bool scatters = phase.pattern == Pattern::kBroadcast && phase.self == phase.root;
  if (scatters || Reduces(phase.pattern)) SendShares(phase, steps);
}

Load DirectLoad(const Group& group) {
  const double others = group.size - 1;
  const double part = others / group.size;
  if (!MovesShares(group.pattern)) {
    const double reduces = Reduces(group.pattern);
    return {.hops = 2,
            .frames = (2 + reduces) * others,
            .reducing = 2 * part * reduces,
            .spreading = 2 * part * (1 - reduces),
            .average = (group.size + 1.0) / (2 * group.size)};
  }
  const double ways = Reduces(group.pattern) + Spreads(group.pattern);
  return {.hops = ways,
          .frames = 2 * ways * others,
          .reducing = Reduces(group.pattern) * part,
          .spreading = Spreads(group.pattern) * part};
}

}  // namespace

constinit const Algorithm kExchange = {
    .name = "exchange",
    .keeps_order = true,
    .supports = [](Pattern pattern) { return pattern == Pattern::kAllReduce; },
    .stages = [](const Group&) { return 2; },
    .write_stage = WriteExchange,
    .load =
        [](const Group& group) {
          return Load{.hops = 1, .frames = 2.0 * (group.size - 1), .reducing = group.size - 1.0};
        },
};

constinit const Algorithm kDirect = {
    .name = "direct",
    .keeps_order = true,
    .frames = Algorithm::Frames::kOneShare,
    .supports = [](Pattern pattern) { return pattern <= Pattern::kBroadcast; },
    .stages = [](const Group&) { return 3; },
    .write_stage = WriteDirect,
    .load = DirectLoad,
    .symmetry =
        [](const Group& group) {
          return MovesShares(group.pattern) ? Symmetry::kAll : Symmetry::kAllButRoot;
        },
};

}  // namespace xla_like::schedules
