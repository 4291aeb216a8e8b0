// What an algorithm is given: one chunk, and one group of ranks.
//
// The chunk is a vector of elements, which exists in three layers: input, scratch and output. An
// element keeps its offset in all three. A reduce-scatter's or all-gather's vector strings together
// a piece of every rank's block.

#ifndef XLA_LIKE_CORE_SCHEDULES_PHASE_H_
#define XLA_LIKE_CORE_SCHEDULES_PHASE_H_

#include <algorithm>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "xla_like/core/schedules/problem.h"
#include "xla_like/core/schedules/step.h"
#include "xla_like/core/schedules/topology.h"

namespace xla_like::schedules {

struct Range {
  int64_t end() const { return offset + count; }

  // Piece `index` of those of `elements` each; empty past the end.
  Range Piece(int64_t elements, int64_t index) const {
    const int64_t skipped = std::min(count, index * elements);
    return {offset + skipped, std::min(elements, count - skipped)};
  }

  int64_t offset = 0;
  int64_t count = 0;
};

// Even no data makes one piece, so that the ranks still compare signatures.
inline int64_t NumPieces(int64_t count, int64_t elements) {
  return count <= elements ? 1 : (count + elements - 1) / elements;
}

// What a group does. Each member owns a share of the range.
enum class Pattern : uint8_t {
  kAllReduce,  // A barrier, if there is no data.
  kReduceScatter,
  kAllGather,
  kReduce,
  kBroadcast,
  kGather,   // Shares go to the root.
  kScatter,  // And come from it.
  // These two run on whole cliques. They name blocks themselves, and the range lies in each.
  kAllToAll,
  kPairs,  // Ragged all-to-all, permute, send and receive.
};

constexpr bool Reduces(Pattern pattern) {
  return pattern == Pattern::kAllReduce || pattern == Pattern::kReduceScatter ||
         pattern == Pattern::kReduce;
}
constexpr bool Spreads(Pattern pattern) {
  return pattern == Pattern::kAllReduce || pattern == Pattern::kAllGather ||
         pattern == Pattern::kBroadcast;
}
constexpr bool MovesShares(Pattern pattern) { return pattern <= Pattern::kAllGather; }

struct Group {
  Pattern pattern = Pattern::kAllReduce;
  int size = 1;
  Wiring wiring = Wiring::kSwitch;
};

struct Algorithm;

struct Phase : Group {
  using Space = Place::Space;

  // The member `distance` places on around the ring, for distances from -size up.
  int Neighbor(int distance) const { return (self + size + distance) % size; }

  // Where the share of `member` begins; for `size`, where the range ends.
  int64_t Cut(int member) const {
    return block_elements > 0
               ? siblings.Start(member) * block_elements
               : range.offset + range.count / size * member + range.count % size * member / size;
  }
  // These two fit in a frame: what is larger takes several passes through the stages.
  Range Share(int member) const {
    const int64_t begin = Cut(member);
    return Range{begin, Cut(member + 1) - begin}.Piece(problem->frame_elements, pass);
  }
  Range Whole() const { return range.Piece(problem->frame_elements, pass); }

  Place Source(int64_t offset) const { return In(source, offset); }
  Place Result(int64_t offset) const { return In(result, offset); }
  bool in_place() const { return source == result; }

  // A frame of finished elements.
  Place Peer(int member) const {
    const int start = siblings.Start(member);
    return Place::Peer(topology->RankAt(member == root ? root_position : start + member_offset));
  }
  // A frame on its way to being reduced. `summed` says that this phase has added to it.
  Place Addend(int member, bool summed) const {
    Place frame = Peer(member);
    frame.partial = summed || partial_sources;
    return frame;
  }

  const Algorithm* algorithm = nullptr;
  const Problem* problem = nullptr;
  int self = 0;
  int root = 0;
  // Of two equally short ways around a ring, take the one backwards.
  bool mirrored = false;

  Range range;
  int64_t pass = 0;
  int64_t passes = 1;
  Space source = Space::kInput;
  Space result = Space::kOutput;
  // Whether an earlier phase may have added to some member's source.
  bool partial_sources = false;
  int64_t buffer_offset = 0;   // Of the chunk.
  int64_t block_elements = 0;  // If not 0, a share is the blocks of the member's ranks.

  const Topology* topology = nullptr;
  Siblings siblings;
  // Which rank stands for a member: this many positions into it, except in the root.
  int member_offset = 0;
  int root_position = 0;

 private:
  Place In(Space space, int64_t offset) const {
    return space == Space::kScratch ? Place::Scratch(offset)
                                    : Place{space, 0, buffer_offset + offset};
  }
};

// What the busiest member of a group bears. Volumes count ranges.
struct Load {
  double hops = 0;       // Latencies, one after another.
  double frames = 0;     // Sent or received.
  double reducing = 0;   // Volume through its port, one way, before the result exists.
  double spreading = 0;  // And after.
  double relays = 0;     // Volume that must pass through others first.
  double average = 1;    // An average member's work, as a part of this one's.
  bool forwards_sums = false;
};

// Which members of a group run the same steps, but for the names of peers and shares.
enum class Symmetry : uint8_t { kAll, kAllButRoot, kNone };

// A way to carry out patterns in one group. It takes each chunk through the same stages.
struct Algorithm {
  // What must fit in a frame.
  enum class Frames : uint8_t { kOneShare, kHalfTheShares, kWholeRange };

  absl::string_view name;
  // Whether its reductions are left folds in the order of the members.
  bool keeps_order = false;
  Frames frames = Frames::kWholeRange;
  bool (*supports)(Pattern pattern) = nullptr;
  int (*stages)(const Group& group) = nullptr;
  void (*write_stage)(const Phase& phase, int stage, StepList& steps) = nullptr;
  Load (*load)(const Group& group) = nullptr;
  Symmetry (*symmetry)(const Group& group) = [](const Group&) { return Symmetry::kAll; };
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_PHASE_H_
