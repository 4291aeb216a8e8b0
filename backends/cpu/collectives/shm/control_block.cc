#include "xla_like/backends/cpu/collectives/shm/control_block.h"

#include "xla_like/core/status.h"

namespace xla_like::shm {

ControlBlock::ControlBlock(int num_ranks, const Tuning& tuning)
    : num_ranks_(num_ranks),
      tuning_(tuning),
      slot_stride_(RoundUp(sizeof(Slot) + tuning.slot_bytes, PageBytes())),
      channel_stride_(RoundUp(
          sizeof(Channel) + Channel::kCells * (sizeof(Cell) + tuning.cell_bytes), PageBytes())),
      ranks_(sizeof(CliqueState)),
      nodes_(ranks_ + num_ranks * sizeof(RankState)),
      boards_(nodes_ + num_ranks * sizeof(TreeNode)),
      slots_(RoundUp(boards_ + num_ranks * sizeof(Board), PageBytes())),
      channels_(slots_ + 2 * num_ranks * slot_stride_),
      end_(ChannelOffset(num_ranks, 0)) {}

absl::StatusOr<Descriptor> ControlBlock::CreateFile(int num_ranks, const Tuning& tuning) {
  const ControlBlock layout(num_ranks, tuning);
  XL_ASSIGN_OR_RETURN(Descriptor file, CreateMemoryFile("xla_like clique"));
  XL_RETURN_IF_ERROR(ReservePages(file, layout.end_ - 1, 1));
  XL_RETURN_IF_ERROR(ReservePages(file, 0, layout.slots_));
  return file;
}

absl::StatusOr<std::shared_ptr<ControlBlock>> ControlBlock::Map(Descriptor file, int num_ranks,
                                                                const Tuning& tuning) {
  ControlBlock block(num_ranks, tuning);
  XL_ASSIGN_OR_RETURN(block.mapping_, MapShared(file, 0, block.end_));
  block.file_ = std::move(file);
  block.whole_ = BufferView(block.mapping_.get(), block.end_);
  return std::make_shared<ControlBlock>(std::move(block));
}

absl::Status ControlBlock::ReserveSlots(int rank) const {
  return ReservePages(file_, slots_ + 2 * rank * slot_stride_, 2 * slot_stride_);
}

absl::Status ControlBlock::ReserveChannel(int from, int to) const {
  return ReservePages(file_, ChannelOffset(from, to), channel_stride_);
}

}  // namespace xla_like::shm
