// Number a rank's blocks by how far they have to go. In round k, every block whose number has bit k
// set moves 2^k ranks on, and waits there in scratch unless it has arrived.

#include <bit>

#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

int NumRounds(const Group& group) { return std::bit_width<unsigned>(group.size - 1); }

// Even stages send, and odd ones receive.
void WriteStage(const Phase& phase, int stage, StepList& steps) {
  const Problem& problem = *phase.problem;
  const auto [offset, count] = phase.range;
  const auto input = [&](int block) { return Place::Input(problem.Neighbor(block), offset); };
  const auto output = [&](int block) { return Place::Output(problem.Neighbor(-block), offset); };
  const auto waiting = [&](int block) { return Place::Scratch(block * count); };
  const int bit = 1 << (stage / 2);
  const bool sending = stage % 2 == 0;
  Place frame = Place::Peer(problem.Neighbor(sending ? bit : -bit));
  for (int block = bit, next = 0; block < phase.size; block = next, frame.offset += count) {
    next = (block + 1) | bit;
    frame.continues = next < phase.size;
    if (sending) {
      steps.Add(count).From(stage == 0 ? input(block) : waiting(block)).To(frame);
    } else {
      steps.Add(count).From(frame).To(block < 2 * bit ? output(block) : waiting(block));
    }
  }
  // In place, arrivals would overwrite the blocks that have not left yet.
  for (int block = 0; stage == 0 && block < phase.size; block += 2) {
    steps.Add(count).From(input(block)).To(block == 0 ? output(0) : waiting(block));
  }
}

}  // namespace

constinit const Algorithm kBruck = {
    .name = "bruck",
    .keeps_order = true,
    .frames = Algorithm::Frames::kHalfTheShares,
    .supports = [](Pattern pattern) { return pattern == Pattern::kAllToAll; },
    .stages = [](const Group& group) { return std::max(1, 2 * NumRounds(group)); },
    .write_stage = WriteStage,
    .load =
        [](const Group& group) {
          const double rounds = NumRounds(group);
          return Load{.hops = rounds, .frames = 2 * rounds, .spreading = rounds * group.size / 2};
        },
};

}  // namespace xla_like::schedules
