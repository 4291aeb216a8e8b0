#include "xla_like/backends/cpu/collectives/hierarchy/host_memory.h"

#include <bit>
#include <utility>

#include "xla_like/core/status.h"

namespace xla_like::hierarchy {

static_assert(std::has_single_bit<unsigned>(HostMemory::kSlots), "frame numbers wrap around");
static_assert(static_cast<int>(network::Channel::kNotices) == network::kNumChannels - 1,
              "the small slots come last");

HostMemory::HostMemory(int num_ranks, int64_t frame_bytes)
    : num_ranks_(num_ranks),
      frame_bytes_(RoundUp(frame_bytes, kApart)),
      queues_at_(static_cast<int64_t>(sizeof(Failure) + num_ranks * sizeof(RankState))),
      slots_at_(queues_at_ + int64_t{sizeof(Queues)} * num_ranks * num_ranks),
      pair_bytes_(kSlots *
                  ((network::kNumChannels - 1) * frame_bytes_ + network::Link::kNoticeBytes)) {}

absl::StatusOr<Descriptor> HostMemory::CreateFile(int num_ranks, int64_t frame_bytes) {
  const HostMemory layout(num_ranks, frame_bytes);
  XL_ASSIGN_OR_RETURN(Descriptor file, shm::CreateMemoryFile("xla_like frames"));
  XL_RETURN_IF_ERROR(shm::ReservePages(file, layout.file_bytes() - 1, 1));
  XL_RETURN_IF_ERROR(shm::ReservePages(file, 0, layout.slots_at_));
  return file;
}

absl::StatusOr<std::shared_ptr<HostMemory>> HostMemory::Map(Descriptor file, int num_ranks,
                                                            int64_t frame_bytes) {
  auto memory = std::make_shared<HostMemory>(num_ranks, frame_bytes);
  XL_ASSIGN_OR_RETURN(memory->mapping_, shm::MapShared(file, 0, memory->file_bytes()));
  memory->file_ = std::move(file);
  return memory;
}

absl::Status HostMemory::BackSlot(int from, int to, network::Channel channel,
                                  uint32_t number) const {
  return shm::ReservePages(file_, SlotAt(from, to, channel, number), SlotBytes(channel));
}

}  // namespace xla_like::hierarchy
