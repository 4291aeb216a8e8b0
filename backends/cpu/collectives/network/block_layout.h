// Where the blocks that a schedule names lie in a caller's buffers.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_BLOCK_LAYOUT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_BLOCK_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xla_like/core/buffer_view.h"

namespace xla_like::network {

// A block is a sequence of bytes. Ranges passed in are not empty, and lie inside their block. The
// views must outlive their use here.
class BlockLayout {
 public:
  // Block b is `list[b]`, or if there is no list, starts at b * `block_bytes` of `view`.
  void SetRegular(const BufferView& view, std::span<const BufferView> list, int64_t block_bytes);

  // Each of `num_blocks` blocks strings together an equal number of slices of `view`.
  void SetRagged(const BufferView& view, int num_blocks, int64_t row_bytes,
                 std::span<const int64_t> first_rows, std::span<const int64_t> row_counts);
  int64_t RaggedBytes(int block) const;

  // Null unless the range is contiguous in memory.
  std::byte* Contiguous(int block, int64_t offset, int64_t bytes) const;
  void Read(int block, int64_t offset, int64_t bytes, std::byte* to) const;
  void Write(int block, int64_t offset, int64_t bytes, const std::byte* from) const;

 private:
  struct Slice {
    int64_t end;    // In its block.
    int64_t shift;  // From an offset in the block to a position in the view.
  };
  struct Piece {
    const BufferView* view;
    int64_t position;
    int64_t bytes;
  };

  // The start of the range, as far as it is consecutive in one view.
  Piece FirstPiece(int block, int64_t offset, int64_t bytes) const;

  const BufferView* view_ = nullptr;
  std::span<const BufferView> list_;
  int64_t block_bytes_ = 0;
  std::vector<Slice> slices_;
  size_t slices_per_block_ = 0;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_BLOCK_LAYOUT_H_
