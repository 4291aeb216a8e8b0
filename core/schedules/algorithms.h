// The algorithms for one group. Each serves any number of members, in place or not.

#ifndef XLA_LIKE_CORE_SCHEDULES_ALGORITHMS_H_
#define XLA_LIKE_CORE_SCHEDULES_ALGORITHMS_H_

#include <array>

#include "xla_like/core/schedules/phase.h"

namespace xla_like::schedules {

// All-reduce in one round: every member sends everything to every other.
extern const Algorithm kExchange;

// All-reduce in log2 N rounds, in each of which pairs swap all that they have summed.
extern const Algorithm kRecursiveDoubling;

// Each share goes straight to its owner, and from there to whoever needs it: all-reduce,
// reduce-scatter, all-gather, reduce and broadcast.
extern const Algorithm kDirect;

// The first three of those, talking only to the two neighbours: one way round through a switch, and
// both ways on a line or a ring.
extern const Algorithm kRing;

// The same three, with a logarithmic number of frames.
extern const Algorithm kHalvingDoubling;

// Reduce, broadcast and all-reduce, up and down trees of three shapes. A star also gathers and
// scatters. A chain talks only to the two neighbours.
extern const Algorithm kStar;
extern const Algorithm kChain;
extern const Algorithm kBinomialTree;

// Blocks pass between pairs of ranks: both all-to-alls, permute, send and receive.
extern const Algorithm kPairwise;

// All-to-all in log2 N frames, each with half of the blocks.
extern const Algorithm kBruck;

// Of two that cost the same, selection takes the earlier.
inline constexpr std::array kAlgorithms = {
    &kExchange, &kDirect,       &kStar,  &kRecursiveDoubling, &kHalvingDoubling,
    &kRing,     &kBinomialTree, &kChain, &kPairwise,          &kBruck,
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_ALGORITHMS_H_
