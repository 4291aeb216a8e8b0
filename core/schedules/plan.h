// How one operation runs on a topology: algorithms for its groups, and how they nest.

#ifndef XLA_LIKE_CORE_SCHEDULES_PLAN_H_
#define XLA_LIKE_CORE_SCHEDULES_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "xla_like/core/schedules/phase.h"

namespace xla_like::schedules {

// Both kinds go out from the innermost axis, run the operation itself on the outermost, and come
// back in. On a single axis they are the same.
enum class Nesting : uint8_t {
  // Groups reduce-scatter on the way out and all-gather on the way back, so every rank takes a
  // share along every axis. It needs a regular topology, and an operation without a root.
  kShards,
  // One rank of each group collects for it, acts for it further out, and hands the result back.
  kLeaders,
};

// What the groups of an axis do, on the way out and on the way back.
struct Patterns {
  std::optional<Pattern> out;
  std::optional<Pattern> back;
};
Patterns PatternsOf(OperationKind kind, Nesting nesting, bool outermost);

// A slice of the data that goes its own way. Strands share nothing, so a machine that drives all
// its links at once can run them side by side.
struct Strand {
  Topology topology;
  double end = 1;  // Where its slice ends, as a part of the whole.
  bool mirrored = false;
};

struct Plan {
  // One algorithm for all ranks, in rank order.
  static Plan Flat(const Algorithm& algorithm, const Topology& topology);
  // `algorithms` has one for each axis.
  static Plan Nested(Nesting nesting, std::vector<const Algorithm*> algorithms,
                     const Topology& topology);
  // With strands for each rotation of the mesh's axes and both ways around, sized so that the axes
  // are busy equally long. The mesh's axes must have one algorithm.
  Plan OnAllLinks() const;

  const Topology& topology() const { return strands.front().topology; }
  // Gathering and scattering always use a star.
  const Algorithm& AlgorithmFor(int axis, Pattern pattern) const;

  // Whether it can run `problem`, on any rank.
  bool Supports(const Problem& problem) const;
  // Whether its reductions are left folds in rank order.
  bool KeepsRankOrder() const;

  // How much of Problem::count makes a chunk; 0 if the frames are too small for any.
  int64_t ChunkElements(const Problem& problem) const;

  // The position of the root, or of the rank that leads all others if there is no root.
  static int LeaderPosition(const Problem& problem, const Topology& topology);

  // The declared symmetry. All the groups of an axis that take part run the same steps; this says
  // which members within one do.
  Symmetry SymmetryOf(OperationKind kind, int axis) const;

  // "ring", or from the outermost axis in, "shards: exchange / direct".
  std::string ToString() const;

  Nesting nesting = Nesting::kShards;
  std::vector<const Algorithm*> algorithms;
  std::vector<Strand> strands;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_PLAN_H_
