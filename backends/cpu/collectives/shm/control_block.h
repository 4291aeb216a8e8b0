// The layout of the memory that the ranks of one clique share. It starts zeroed.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_CONTROL_BLOCK_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_CONTROL_BLOCK_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "xla_like/backends/cpu/collectives/heartbeats.h"
#include "xla_like/backends/cpu/collectives/shm/os_handles.h"
#include "xla_like/backends/cpu/collectives/shm/tuning.h"
#include "xla_like/core/buffer_view.h"
#include "xla_like/core/doorbell.h"
#include "xla_like/core/signature.h"

namespace xla_like::shm {

// Up to this many ranks watch one another's slots. More arrive through a tree of this fan-in.
constexpr int kFanIn = 8;

struct CliqueState {
  // Read all the time and written rarely.
  alignas(kApart) std::atomic<int32_t> first_to_fail;  // The rank plus one.
  std::atomic<int32_t> sleepers;
  // The last step that climbed the whole tree, and the flags common to it.
  alignas(kApart) std::atomic<uint32_t> released;
};

struct RankState {
  alignas(kApart) Doorbell doorbell;
  std::atomic<bool> departed;
  alignas(kApart) std::atomic<int32_t> in_peer_memory;  // Counts threads.
  std::atomic<uint16_t> last_step_climbed;
  // Of the current collective. Peers read it only to report a mismatch.
  Signature signature;
  alignas(kApart) absl::StatusCode failure_code;
  std::array<char, 2048> failure_message;
};

// What a rank's watchdog writes.
struct alignas(kApart) Board {
  std::atomic<uint64_t> pulse;
  std::atomic<uint64_t> edition;  // Odd while the bulletin is being written.
  std::atomic<uint64_t> bytes;
  std::array<std::atomic<uint64_t>, Heartbeats::kMaxBulletinBytes / sizeof(uint64_t)> words;
};

// What a rank posts. A short payload travels in the line of the step number; a longer one follows
// it.
struct alignas(kApart) Slot {
  std::array<bool, kMaxRanksOnHost> is_target;  // A permute's targets, if it has several.
  alignas(kApart) std::atomic<uint16_t> step;
  uint16_t flags;
  int16_t source;  // These two are a permute's.
  int16_t target;
  uint64_t digest;
  std::array<std::byte, 48> short_payload;
};

struct alignas(kApart) TreeNode {
  std::atomic<int32_t> arrivals;
  // What the node's last arrival found.
  uint16_t flags;
  uint64_t digest;
};

// The ring of one directed pair: this header, then kCells cells, each followed by its payload.
struct alignas(kApart) Channel {
  static constexpr int kCells = 8;
  std::atomic<uint64_t> cells_consumed;
};

struct alignas(kApart) Cell {
  Signature signature;  // Read only to report a mismatch.
  alignas(kApart) std::atomic<uint32_t> number;
  uint32_t by_reference;
  uint64_t digest;
  std::array<std::byte, 48> short_payload;
};

// One process's mapping of a clique's memory.
class ControlBlock {
 public:
  // Makes the file, with the pages that belong to no rank.
  static absl::StatusOr<Descriptor> CreateFile(int num_ranks, const Tuning& tuning);
  static absl::StatusOr<std::shared_ptr<ControlBlock>> Map(Descriptor file, int num_ranks,
                                                           const Tuning& tuning);

  // Gives pages to a rank's slots or a pair's ring, near the calling thread, before their first
  // use.
  absl::Status ReserveSlots(int rank) const;
  absl::Status ReserveChannel(int from, int to) const;

  int num_ranks() const { return num_ranks_; }
  const Tuning& tuning() const { return tuning_; }

  CliqueState& clique() const { return At<CliqueState>(0); }
  RankState& rank(int rank) const { return At<RankState>(ranks_ + rank * sizeof(RankState)); }
  TreeNode& node(int index) const { return At<TreeNode>(nodes_ + index * sizeof(TreeNode)); }
  Board& board(int rank) const { return At<Board>(boards_ + rank * sizeof(Board)); }

  // A rank alternates between two slots.
  Slot& slot(int rank, unsigned step) const {
    return At<Slot>(slots_ + (2 * rank + step % 2) * slot_stride_);
  }
  Channel& channel(int from, int to) const { return At<Channel>(ChannelOffset(from, to)); }
  Cell& cell(int from, int to, uint64_t number) const {
    return At<Cell>(ChannelOffset(from, to) + sizeof(Channel) +
                    number % Channel::kCells * (sizeof(Cell) + tuning_.cell_bytes));
  }

  // Where a payload of `bytes` lies in a slot or cell.
  template <typename Header>
  Block Payload(const Header& header, int64_t bytes) const {
    const int64_t room = header.short_payload.size();
    return {&whole_, header.short_payload.data() - whole_.data() + (bytes <= room ? 0 : room)};
  }

 private:
  ControlBlock(int num_ranks, const Tuning& tuning);

  template <typename T>
  T& At(int64_t offset) const {
    return *reinterpret_cast<T*>(whole_.data() + offset);
  }
  int64_t ChannelOffset(int from, int to) const {
    return channels_ + (from * num_ranks_ + to) * channel_stride_;
  }

  int num_ranks_;
  Tuning tuning_;
  int64_t slot_stride_, channel_stride_;
  int64_t ranks_, nodes_, boards_, slots_, channels_, end_;  // Offsets.
  Descriptor file_;
  Mapping mapping_;
  BufferView whole_;
};

// The address of a block of contiguous memory, as a T.
template <typename T>
T* AddressOf(Block block) {
  return reinterpret_cast<T*>(block.view->data() + block.position);
}

inline Block operator+(Block block, int64_t bytes) { return {block.view, block.position + bytes}; }

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_CONTROL_BLOCK_H_
