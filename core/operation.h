// One call on a communicator, as data.

#ifndef XLA_LIKE_CORE_OPERATION_H_
#define XLA_LIKE_CORE_OPERATION_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/buffer_view.h"
#include "xla_like/core/clique.h"
#include "xla_like/core/element_type.h"
#include "xla_like/core/reduction.h"

namespace xla_like {

enum class OperationKind : uint8_t {
  kAllReduce,
  kReduce,
  kReduceScatter,
  kAllGather,
  kBroadcast,
  kAllToAll,
  kRaggedAllToAll,
  kPermute,
  kBarrier,
  kSend,
  kRecv,
};

// "all-reduce", "send" and so on.
absl::string_view OperationKindName(OperationKind kind);

constexpr bool Reduces(OperationKind kind) { return kind <= OperationKind::kReduceScatter; }
constexpr bool IsRooted(OperationKind kind) {
  return kind == OperationKind::kReduce || kind == OperationKind::kBroadcast;
}
constexpr bool IsPointToPoint(OperationKind kind) { return kind >= OperationKind::kSend; }

// The tables of a ragged all-to-all, counted in rows. All four have one length, a multiple K of the
// rank count; entry i concerns rank i / K. Rows that nobody sends to keep their contents.
struct RaggedTables {
  int64_t row_elements = 1;
  std::span<const int64_t> input_offsets;
  std::span<const int64_t> send_sizes;
  std::span<const int64_t> output_offsets;  // Positions in the receiver's buffer.
  std::span<const int64_t> recv_sizes;
};

// Where one rank's share of an all-to-all lies: at `position` of `*view`.
struct Block {
  const BufferView* view;
  int64_t position;
};

// Which fields count depends on `kind`: see the methods of Communicator, which fill them in. The
// spans need to last only until the call that issues the operation returns.
struct Operation {
  OperationKind kind = OperationKind::kBarrier;
  ElementType type = ElementType::kU8;
  BufferView send;
  BufferView recv;
  Reduction reduction;
  // The root; the other end of a send or receive; the source of a permute, or -1 for none.
  int peer = -1;
  // Who receives a permute's `send`.
  std::span<const RankId> targets;
  // An all-to-all with a buffer for each rank has these in place of `send` and `recv`.
  std::span<const BufferView> sends;
  std::span<const BufferView> recvs;
  RaggedTables ragged;
  // Of a send or receive that packs several arrays: a hash of their shapes, which both ends
  // compare.
  uint64_t structure = 0;

  // The size on which all ranks must agree: one rank's block of a reduce-scatter, all-gather or
  // all-to-all, a row of a ragged all-to-all, and otherwise the whole message.
  int64_t UnitBytes(int num_ranks) const;

  // For either form of all-to-all; `block_bytes` is UnitBytes.
  Block SendBlock(int rank, int64_t block_bytes) const {
    return sends.empty() ? Block{&send, rank * block_bytes} : Block{&sends[rank], 0};
  }
  Block RecvBlock(int rank, int64_t block_bytes) const {
    return recvs.empty() ? Block{&recv, rank * block_bytes} : Block{&recvs[rank], 0};
  }

  // Whether an all-to-all or permute receives into the very buffers that it sends from.
  bool OverwritesInput() const;
};

// Checks all that one rank can check alone: sizes, ranks, overlap, the reduction, and that ragged
// slices lie inside `send`.
absl::Status Validate(const Operation& operation, int rank, int num_ranks);

// Checks, on the receiver, the slice that `sender` announces for entry `index` of the receiver's
// tables: its size against `recv_sizes`, and that it lies inside `recv`.
absl::Status ValidateRaggedSlice(const Operation& operation, const CliqueKey& clique, int rank,
                                 int sender, int64_t index, int64_t offset, int64_t rows);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OPERATION_H_
