#include "xla_like/backends/cpu/collectives/network/block_layout.h"

#include <algorithm>

namespace xla_like::network {

void BlockLayout::SetRegular(const BufferView& view, std::span<const BufferView> list,
                             int64_t block_bytes) {
  view_ = &view;
  list_ = list;
  block_bytes_ = block_bytes;
  slices_per_block_ = 0;
}

void BlockLayout::SetRagged(const BufferView& view, int num_blocks, int64_t row_bytes,
                            std::span<const int64_t> first_rows,
                            std::span<const int64_t> row_counts) {
  view_ = &view;
  slices_per_block_ = row_counts.size() / num_blocks;
  slices_.clear();
  for (size_t i = 0; i < row_counts.size(); ++i) {
    const int64_t begin = i % slices_per_block_ == 0 ? 0 : slices_.back().end;
    // An empty slice may point anywhere.
    const int64_t position = row_counts[i] == 0 ? 0 : first_rows[i] * row_bytes;
    slices_.push_back({begin + row_counts[i] * row_bytes, position - begin});
  }
}

int64_t BlockLayout::RaggedBytes(int block) const {
  return slices_.empty() ? 0 : slices_[(block + 1) * slices_per_block_ - 1].end;
}

BlockLayout::Piece BlockLayout::FirstPiece(int block, int64_t offset, int64_t bytes) const {
  if (slices_per_block_ == 0) {
    return list_.empty() ? Piece{view_, block * block_bytes_ + offset, bytes}
                         : Piece{&list_[block], offset, bytes};
  }
  const auto slices = std::span(slices_).subspan(block * slices_per_block_, slices_per_block_);
  const Slice& slice = *std::ranges::upper_bound(slices, offset, {}, &Slice::end);
  return {view_, offset + slice.shift, std::min(bytes, slice.end - offset)};
}

std::byte* BlockLayout::Contiguous(int block, int64_t offset, int64_t bytes) const {
  const Piece piece = FirstPiece(block, offset, bytes);
  const BufferView::Run run = piece.view->RunAt(piece.position);
  return std::min(piece.bytes, run.bytes) == bytes ? run.data : nullptr;
}

void BlockLayout::Read(int block, int64_t offset, int64_t bytes, std::byte* to) const {
  for (int64_t done = 0; done < bytes;) {
    const Piece piece = FirstPiece(block, offset + done, bytes - done);
    piece.view->Read(piece.position, piece.bytes, to + done);
    done += piece.bytes;
  }
}

void BlockLayout::Write(int block, int64_t offset, int64_t bytes, const std::byte* from) const {
  for (int64_t done = 0; done < bytes;) {
    const Piece piece = FirstPiece(block, offset + done, bytes - done);
    piece.view->Write(piece.position, piece.bytes, from + done);
    done += piece.bytes;
  }
}

}  // namespace xla_like::network
