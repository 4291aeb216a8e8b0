// How algorithms cut the data.

#ifndef XLA_LIKE_CORE_SCHEDULES_CHUNKING_H_
#define XLA_LIKE_CORE_SCHEDULES_CHUNKING_H_

#include <algorithm>
#include <cstdint>

#include "xla_like/core/schedules/schedule.h"

namespace xla_like::schedules {

// Even no data makes one chunk, so that the ranks still compare signatures.
inline int64_t NumChunks(int64_t count, int64_t chunk_elements) {
  return std::max<int64_t>(1, (count + chunk_elements - 1) / chunk_elements);
}

struct Range {
  int64_t offset;
  int64_t count;
};

inline Range ChunkOf(int64_t count, int64_t chunk_elements, int64_t chunk) {
  const int64_t offset = chunk * chunk_elements;
  return {offset, std::min(chunk_elements, count - offset)};
}

// In an all-reduce, reduce-scatter or all-gather, each rank owns a share of every chunk. Shares are
// first reduced towards their owners (not in an all-gather), and then spread from them (not in a
// reduce-scatter).
class Shares {
 public:
  struct Share {
    Place input;
    Place output;
    int64_t count;
  };

  static bool Supports(OperationKind kind) {
    return kind == OperationKind::kAllReduce || kind == OperationKind::kReduceScatter ||
           kind == OperationKind::kAllGather;
  }

  Shares(const Problem& problem, int64_t share_elements)
      : problem_(problem),
        chunk_elements_(share_elements * (reduces() && spreads() ? problem.num_ranks : 1)) {}

  bool reduces() const { return problem_.kind != OperationKind::kAllGather; }
  bool spreads() const { return problem_.kind != OperationKind::kReduceScatter; }
  int64_t num_chunks() const { return NumChunks(problem_.count, chunk_elements_); }

  Share Of(int64_t chunk, int owner) const {
    const auto [offset, count] = ChunkOf(problem_.count, chunk_elements_, chunk);
    if (!spreads()) return {Place::Input(owner, offset), Place::Output(0, offset), count};
    if (!reduces()) return {Place::Input(0, offset), Place::Output(owner, offset), count};
    const int64_t begin = offset + count * owner / problem_.num_ranks;
    const int64_t end = offset + count * (owner + 1) / problem_.num_ranks;
    return {Place::Input(0, begin), Place::Output(0, begin), end - begin};
  }

 private:
  const Problem& problem_;
  int64_t chunk_elements_;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_CHUNKING_H_
