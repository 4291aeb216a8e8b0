// The collective algorithms. Each serves any number of ranks, in place or not.

#ifndef XLA_LIKE_CORE_SCHEDULES_ALGORITHMS_H_
#define XLA_LIKE_CORE_SCHEDULES_ALGORITHMS_H_

#include <array>

#include "xla_like/core/schedules/schedule.h"

namespace xla_like::schedules {

// All-reduce and barrier in one round: every rank sends everything to every other.
extern const Algorithm kExchange;

// Data goes straight to the rank that needs it: all-reduce (through each share's owner),
// reduce-scatter and all-gather.
extern const Algorithm kDirect;

// Blocks pass between pairs of ranks: both all-to-alls, permute, send and receive.
extern const Algorithm kPairwise;

// All-reduce, reduce-scatter and all-gather, talking only to the two neighbours.
extern const Algorithm kRing;

// The same three, with a logarithmic number of frames.
extern const Algorithm kHalvingDoubling;

// Reduce, broadcast, all-reduce and barrier, up and down trees of three shapes.
extern const Algorithm kStar;
extern const Algorithm kChain;
extern const Algorithm kBinomialTree;

inline constexpr std::array kAlgorithms = {
    &kBinomialTree, &kChain, &kDirect, &kExchange, &kHalvingDoubling, &kPairwise, &kRing, &kStar,
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_ALGORITHMS_H_
