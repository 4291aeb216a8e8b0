// In round k, members whose numbers differ in bit k swap their sums. Both add the lower one first,
// so they get the same bits. Members past the largest power of two hand their data to a partner
// beforehand, and get the result from it afterwards.

#include <bit>

#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

int NumRounds(const Group& group) { return std::bit_width<unsigned>(group.size) - 1; }

// Stage 0 is the handover. Stage k + 1 adds what round k - 1 brought, and sends for round k.
void WriteStage(const Phase& phase, int stage, StepList& steps) {
  const int rounds = NumRounds(phase);
  const int core = 1 << rounds;
  const auto [offset, count] = phase.Whole();
  const Place source = phase.Source(offset);
  if (phase.self >= core) {
    const int partner = phase.self - core;
    if (stage == 0) steps.Add(count).From(source).To(phase.Addend(partner, false));
    if (stage == rounds + 2) steps.Add(count).From(phase.Peer(partner)).To(phase.Result(offset));
    return;
  }
  const int round = stage - 1;
  if (round < 0 || round > rounds) return;
  const auto has_extra = [&](int member) { return member + core < phase.size; };
  const auto sends_sum = [&](int member, int in_round) {
    return in_round > 0 || has_extra(member);
  };
  steps.Add(count);
  if (round == 0) {
    steps.From(source);
    if (has_extra(phase.self)) steps.From(phase.Addend(phase.self + core, false));
  } else {
    const int peer = phase.self ^ (1 << (round - 1));
    const Place own = sends_sum(phase.self, round - 1) ? Place::Scratch(offset) : source;
    const Place theirs = phase.Addend(peer, sends_sum(peer, round - 1));
    steps.From(peer < phase.self ? theirs : own).From(peer < phase.self ? own : theirs);
  }
  if (round == rounds) {
    steps.To(phase.Result(offset));
    if (has_extra(phase.self)) steps.To(phase.Peer(phase.self + core));
    return;
  }
  if (sends_sum(phase.self, round)) steps.To(Place::Scratch(offset));
  steps.To(phase.Addend(phase.self ^ (1 << round), sends_sum(phase.self, round)));
}

Load LoadOf(const Group& group) {
  const double rounds = NumRounds(group);
  const double extra = std::has_single_bit<unsigned>(group.size) ? 0 : 1;
  return {.hops = rounds + 2 * extra,
          .frames = 2 * (rounds + extra),
          .reducing = rounds + extra,
          .spreading = extra,
          .forwards_sums = group.size > 2};
}

}  // namespace

constinit const Algorithm kRecursiveDoubling = {
    .name = "recursive-doubling",
    .supports = [](Pattern pattern) { return pattern == Pattern::kAllReduce; },
    .stages = [](const Group& group) { return NumRounds(group) + 3; },
    .write_stage = WriteStage,
    .load = LoadOf,
    .symmetry =
        [](const Group& group) {
          return std::has_single_bit<unsigned>(group.size) ? Symmetry::kAll : Symmetry::kNone;
        },
};

}  // namespace xla_like::schedules
