// Stage 0 reduces up a tree, and stage 1 broadcasts down it. A shape gives each member's parent,
// and visits its children, those with the most to pass on first.

#include <bit>
#include <utility>

#include "xla_like/core/schedules/algorithms.h"

namespace xla_like::schedules {
namespace {

struct Star {
  int Parent(int) const { return phase.root; }

  template <typename Visit>
  void ForChildren(int member, Visit visit) const {
    for (int child = 0; member == phase.root && child < phase.size; ++child) {
      if (child != member) visit(child);
    }
  }

  const Phase& phase;
};

// Through a switch it is one arm around the ring. Otherwise it has an arm to each side.
struct Chain {
  int Parent(int member) const { return At(Offset(member) + (Offset(member) > 0 ? -1 : 1)); }

  template <typename Visit>
  void ForChildren(int member, Visit visit) const {
    const int offset = Offset(member);
    if (offset >= 0 && offset < Ahead()) visit(At(offset + 1));
    if (offset <= 0 && offset > Ahead() + 1 - phase.size) visit(At(offset - 1));
  }

  int Ahead() const {
    if (phase.wiring == Wiring::kRing) return (phase.size - phase.mirrored) / 2;
    return phase.size - 1 - (phase.wiring == Wiring::kLine ? phase.root : 0);
  }
  int Offset(int member) const {
    const int ahead = (member - phase.root + phase.size) % phase.size;
    return ahead <= Ahead() ? ahead : ahead - phase.size;
  }
  int At(int offset) const { return (phase.root + offset + phase.size) % phase.size; }

  const Phase& phase;
};

struct Binomial {
  int Parent(int member) const { return At(Node(member) - std::bit_floor(Node(member))); }

  template <typename Visit>
  void ForChildren(int member, Visit visit) const {
    const unsigned node = Node(member);
    for (unsigned bit = 1U << std::bit_width(node); node + bit < phase.size; bit *= 2) {
      visit(At(node + bit));
    }
  }

  unsigned Node(int member) const { return (member - phase.root + phase.size) % phase.size; }
  int At(unsigned node) const { return static_cast<int>((phase.root + node) % phase.size); }

  const Phase& phase;
};

template <typename Shape>
bool HasChildren(const Shape& shape, int member) {
  bool found = false;
  shape.ForChildren(member, [&](int) { found = true; });
  return found;
}

// The member's own data goes before its first higher child, which keeps a star in order.
template <typename Shape>
void WriteReduce(const Phase& phase, StepList& steps) {
  const Shape shape{phase};
  const auto [offset, count] = phase.Whole();
  steps.Add(count).To(phase.self == phase.root
                          ? phase.Result(offset)
                          : phase.Addend(shape.Parent(phase.self), HasChildren(shape, phase.self)));
  bool own_added = false;
  shape.ForChildren(phase.self, [&](int child) {
    if (child > phase.self && !std::exchange(own_added, true)) steps.From(phase.Source(offset));
    steps.From(phase.Addend(child, HasChildren(shape, child)));
  });
  if (!own_added) steps.From(phase.Source(offset));
}

template <typename Shape>
void WriteBroadcast(const Phase& phase, StepList& steps) {
  const Shape shape{phase};
  const auto [offset, count] = phase.Whole();
  steps.Add(count);
  if (phase.self != phase.root) {
    steps.From(phase.Peer(shape.Parent(phase.self))).To(phase.Result(offset));
  } else if (Reduces(phase.pattern) || phase.in_place()) {
    steps.From(phase.Result(offset));
  } else {
    steps.From(phase.Source(offset)).To(phase.Result(offset));
  }
  shape.ForChildren(phase.self, [&](int child) { steps.To(phase.Peer(child)); });
}

template <typename Shape>
void WriteTree(const Phase& phase, int stage, StepList& steps) {
  if (stage == 0 && Reduces(phase.pattern)) WriteReduce<Shape>(phase, steps);
  if (stage == 1 && Spreads(phase.pattern)) WriteBroadcast<Shape>(phase, steps);
}

void WriteGatherOrScatter(const Phase& phase, StepList& steps) {
  const bool is_root = phase.self == phase.root;
  const bool sends = is_root == (phase.pattern == Pattern::kScatter);
  for (int distance = 1; distance < (is_root ? phase.size : 2); ++distance) {
    const int peer = is_root ? phase.Neighbor(distance) : phase.root;
    const auto [offset, count] = phase.Share(is_root ? peer : phase.self);
    steps.Add(count)
        .From(sends ? phase.Source(offset) : phase.Peer(peer))
        .To(sends ? phase.Peer(peer) : phase.Result(offset));
  }
  if (!is_root || phase.in_place()) return;
  const auto [offset, count] = phase.Share(phase.self);
  steps.Add(count).From(phase.Source(offset)).To(phase.Result(offset));
}

bool GathersOrScatters(Pattern pattern) {
  return pattern == Pattern::kGather || pattern == Pattern::kScatter;
}

void WriteStar(const Phase& phase, int stage, StepList& steps) {
  if (!GathersOrScatters(phase.pattern)) return WriteTree<Star>(phase, stage, steps);
  if (stage == 0) WriteGatherOrScatter(phase, steps);
}

bool Supports(Pattern pattern) {
  return pattern == Pattern::kAllReduce || pattern == Pattern::kReduce ||
         pattern == Pattern::kBroadcast;
}

int TwoStages(const Group&) { return 2; }

// `fan` is the number of frames through the busiest port, one way.
Load TreeLoad(const Group& group, double depth, double fan, double relays) {
  const double ways = Reduces(group.pattern) + Spreads(group.pattern);
  const double frames = fan + (relays > 0);
  return {.hops = ways * depth,
          .frames = ways * frames,
          .reducing = Reduces(group.pattern) * fan,
          .spreading = Spreads(group.pattern) * fan,
          .relays = ways * relays,
          .average = (group.size - 1.0) / group.size / std::max(fan, 1.0),
          .forwards_sums = depth > 1};
}

Load StarLoad(const Group& group) {
  const double others = group.size - 1;
  if (!GathersOrScatters(group.pattern)) return TreeLoad(group, 1, others, 0);
  return {
      .hops = 1, .frames = others, .spreading = others / group.size, .average = 1.0 / group.size};
}

Load ChainLoad(const Group& group) {
  const int depth = group.wiring == Wiring::kSwitch ? group.size - 1 : group.size / 2;
  return TreeLoad(group, depth, 1, std::max(depth - 1, 0));
}

Load BinomialLoad(const Group& group) {
  const int depth = std::bit_width<unsigned>(group.size) - 1;
  return TreeLoad(group, depth, std::bit_width<unsigned>(group.size - 1), 0);
}

}  // namespace

constinit const Algorithm kStar = {
    .name = "star",
    .keeps_order = true,
    .supports = [](Pattern pattern) { return Supports(pattern) || GathersOrScatters(pattern); },
    .stages = TwoStages,
    .write_stage = WriteStar,
    .load = StarLoad,
    .symmetry = [](const Group&) { return Symmetry::kAllButRoot; },
};

constinit const Algorithm kChain = {
    .name = "chain",
    .supports = Supports,
    .stages = TwoStages,
    .write_stage = WriteTree<Chain>,
    .load = ChainLoad,
    .symmetry = [](const Group&) { return Symmetry::kNone; },
};

constinit const Algorithm kBinomialTree = {
    .name = "binomial-tree",
    .supports = Supports,
    .stages = TwoStages,
    .write_stage = WriteTree<Binomial>,
    .load = BinomialLoad,
    .symmetry = [](const Group&) { return Symmetry::kNone; },
};

}  // namespace xla_like::schedules
