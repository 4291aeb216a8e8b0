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

void WriteOwnShare(const Phase& phase, StepList& steps) {
  const auto [offset, count] = phase.Share(phase.self);
  steps.Add(count);
  if (Reduces(phase.pattern)) {
    FromAllMembers(phase, offset, steps.To(phase.Result(offset)));
  } else {
    steps.From(phase.Source(offset));
    if (!phase.in_place()) steps.To(phase.Result(offset));
  }
  for (int distance = 1; Spreads(phase.pattern) && distance < phase.size; ++distance) {
    steps.To(phase.Peer(phase.Neighbor(distance)));
  }
}

void WriteDirect(const Phase& phase, int stage, StepList& steps) {
  if (stage == 1) return WriteOwnShare(phase, steps);
  if (!(stage == 0 ? Reduces(phase.pattern) : Spreads(phase.pattern))) return;
  for (int distance = 1; distance < phase.size; ++distance) {
    const int peer = phase.Neighbor(stage == 0 ? distance : -distance);
    const auto [offset, count] = phase.Share(peer);
    if (stage == 0) {
      steps.Add(count).From(phase.Source(offset)).To(phase.Addend(peer, false));
    } else {
      steps.Add(count).From(phase.Peer(peer)).To(phase.Result(offset));
    }
  }
}

Load DirectLoad(const Group& group) {
  const double others = group.size - 1;
  const double ways = Reduces(group.pattern) + Spreads(group.pattern);
  return {.hops = ways,
          .frames = 2 * ways * others,
          .reducing = Reduces(group.pattern) * others / group.size,
          .spreading = Spreads(group.pattern) * others / group.size};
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
    .supports = MovesShares,
    .stages = [](const Group&) { return 3; },
    .write_stage = WriteDirect,
    .load = DirectLoad,
};

}  // namespace xla_like::schedules
