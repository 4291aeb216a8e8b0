// Reduces and copies between strided views.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BLOCK_MOVER_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BLOCK_MOVER_H_

#include <span>
#include <vector>

#include "xla_like/backends/cpu/collectives/cache_lines.h"
#include "xla_like/backends/cpu/collectives/reduce_kernels.h"
#include "xla_like/core/operation.h"

namespace xla_like {

// Holds the working memory for up to `max_blocks` sources and as many destinations.
class BlockMover {
 public:
  explicit BlockMover(int max_blocks) : from_(max_blocks), to_(max_blocks) {}

  // ReduceElements on `bytes` from `offset` of each block. With one source it is a copy.
  void Fold(const Operation& operation, std::span<const Block> sources,
            std::span<const Block> destinations, int64_t offset, int64_t bytes,
            Streamed streamed = {});

  static void Copy(Block source, Block destination, int64_t bytes, bool stream = false);

 private:
  void FoldShortRuns(const Operation& operation, std::span<const Block> sources,
                     std::span<const Block> destinations, int64_t offset, int64_t bytes);

  ApartVector<const std::byte*> from_;
  ApartVector<std::byte*> to_;
  std::vector<std::byte> tiles_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_BLOCK_MOVER_H_
