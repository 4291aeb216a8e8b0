#include "xla_like/core/operation.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

absl::Status ValidateViewFully(const BufferView& view, ElementType type, absl::string_view role) {
  if (view.bytes() < 0) return InvalidArgument("the ", role, " buffer has a negative size");
  // Widths are powers of two.
  if ((view.run_bytes() & (ByteWidth(type) - 1)) != 0) {
    return InvalidArgument("the ", role, " buffer's ", view.run_bytes(), " bytes are not whole ",
                           ElementTypeName(type), " elements");
  }
  if (view.data() == nullptr && view.bytes() > 0) {
    return InvalidArgument("the ", role, " buffer is null");
  }
  for (const BufferView::Axis& axis : view.axes()) {
    if (axis.count < 0 || axis.stride < view.run_bytes()) {
      return InvalidArgument("the ", role, " buffer has an axis of ", axis.count,
                             " with a stride of ", axis.stride, " over runs of ", view.run_bytes(),
                             " bytes");
    }
  }
  return absl::OkStatus();
}

inline absl::Status ValidateView(const BufferView& view, ElementType type, absl::string_view role) {
  const bool ordinary = view.contiguous() && view.bytes() >= 0 &&
                        (view.bytes() & (ByteWidth(type) - 1)) == 0 &&
                        (view.data() != nullptr || view.bytes() == 0);
  return ordinary ? absl::OkStatus() : ValidateViewFully(view, type, role);
}

absl::Status ValidateRank(int rank, int num_ranks, absl::string_view role) {
  if (rank >= 0 && rank < num_ranks) return absl::OkStatus();
  return InvalidArgument("the ", role, " is rank ", rank, ", but there are ", num_ranks, " ranks");
}

// Strided views may interleave, so for them only a shared first byte is taken as proof.
bool Overlap(const BufferView& a, const BufferView& b) {
  if (a.bytes() == 0 || b.bytes() == 0) return false;
  if (!a.contiguous() || !b.contiguous()) return a.data() == b.data();
  return a.data() < b.data() + b.bytes() && b.data() < a.data() + a.bytes();
}

absl::Status OverlapError() {
  return InvalidArgument("the buffers overlap, but not in the operation's in-place form");
}

// `whole` must be `blocks` times `part`. If they overlap, `part` must be block `index`.
absl::Status ValidateBlocks(const Operation& operation, const BufferView& whole,
                            const BufferView& part, int blocks, int index) {
  if (whole.bytes() != part.bytes() * blocks) {
    return InvalidArgument(
        "the send buffer has ", operation.send.bytes(), " bytes and the receive buffer ",
        operation.recv.bytes(), ", but ",
        blocks == 1 ? "they must be equal"
                    : absl::StrCat("the ", &whole == &operation.send ? "send" : "receive",
                                   " buffer must be ", blocks, " times the other"));
  }
  if (Overlap(whole, part) && !whole.HoldsAt(index * part.bytes(), part)) return OverlapError();
  return absl::OkStatus();
}

absl::Status ValidateBufferLists(const Operation& operation, int num_ranks) {
  if (operation.sends.size() != num_ranks || operation.recvs.size() != num_ranks) {
    return InvalidArgument(operation.sends.size(), " send and ", operation.recvs.size(),
                           " receive buffers for ", num_ranks, " ranks");
  }
  struct Range {
    const std::byte* begin;
    const std::byte* end;
    bool written;
  };
  absl::InlinedVector<Range, 128> ranges;
  const auto add = [&](const BufferView& view, bool written) {
    if (view.bytes() > 0) ranges.push_back({view.data(), view.data() + view.run_bytes(), written});
  };
  for (int rank = 0; rank < num_ranks; ++rank) {
    const BufferView& send = operation.sends[rank];
    const BufferView& recv = operation.recvs[rank];
    XL_RETURN_IF_ERROR(ValidateView(send, operation.type, "send"));
    XL_RETURN_IF_ERROR(ValidateView(recv, operation.type, "receive"));
    if (send.bytes() != operation.sends[0].bytes() || recv.bytes() != send.bytes()) {
      return InvalidArgument("the buffers for rank ", rank, " have ", send.bytes(), " and ",
                             recv.bytes(), " bytes, but the first has ",
                             operation.sends[0].bytes());
    }
    add(recv, true);
    if (!recv.HoldsAt(0, send)) add(send, false);
  }
  std::sort(ranges.begin(), ranges.end(),
            [](const Range& a, const Range& b) { return a.begin < b.begin; });
  const std::byte* used_end = nullptr;
  const std::byte* written_end = nullptr;
  for (const Range& range : ranges) {
    if (range.begin < (range.written ? used_end : written_end)) return OverlapError();
    used_end = std::max(used_end, range.end);
    if (range.written) written_end = range.end;
  }
  return absl::OkStatus();
}

absl::Status ValidateAllToAll(const Operation& operation, int num_ranks) {
  if (!operation.sends.empty() || !operation.recvs.empty()) {
    return ValidateBufferLists(operation, num_ranks);
  }
  const int64_t elements = operation.send.bytes() / ByteWidth(operation.type);
  if (elements % num_ranks != 0) {
    return InvalidArgument(elements, " elements do not divide among ", num_ranks, " ranks");
  }
  return ValidateBlocks(operation, operation.send, operation.recv, 1, 0);
}

absl::Status ValidateRows(int64_t offset, int64_t rows, const BufferView& view, int64_t row_bytes,
                          absl::string_view role) {
  // An empty slice touches nothing, wherever it points.
  if (rows == 0 || (rows > 0 && row_bytes == 0)) return absl::OkStatus();
  const int64_t available = row_bytes == 0 ? 0 : view.bytes() / row_bytes;
  if (offset >= 0 && rows > 0 && rows <= available - offset) return absl::OkStatus();
  return InvalidArgument(rows, " rows from row ", offset, " lie outside the ", role, " buffer's ",
                         available, " rows");
}

absl::Status ValidateRagged(const Operation& operation, int num_ranks) {
  const RaggedTables& tables = operation.ragged;
  const size_t length = tables.input_offsets.size();
  if (tables.send_sizes.size() != length || tables.output_offsets.size() != length ||
      tables.recv_sizes.size() != length || length % num_ranks != 0) {
    return InvalidArgument("the tables have ", length, ", ", tables.send_sizes.size(), ", ",
                           tables.output_offsets.size(), " and ", tables.recv_sizes.size(),
                           " entries, but need one length that is a multiple of ", num_ranks);
  }
  if (tables.row_elements < 0) return InvalidArgument("a row has a negative size");
  if (Overlap(operation.send, operation.recv)) return OverlapError();
  const int64_t row_bytes = operation.UnitBytes(num_ranks);
  for (size_t i = 0; i < length; ++i) {
    const absl::Status status = ValidateRows(tables.input_offsets[i], tables.send_sizes[i],
                                             operation.send, row_bytes, "send");
    if (!status.ok()) return WithContext(status, "entry ", i);
  }
  return absl::OkStatus();
}

absl::Status ValidatePermute(const Operation& operation, int num_ranks) {
  if (operation.peer != -1) XL_RETURN_IF_ERROR(ValidateRank(operation.peer, num_ranks, "source"));
  for (auto target = operation.targets.begin(); target != operation.targets.end(); ++target) {
    XL_RETURN_IF_ERROR(ValidateRank(target->value(), num_ranks, "target"));
    if (std::find(operation.targets.begin(), target, *target) != target) {
      return InvalidArgument("rank ", target->value(), " is a target twice");
    }
  }
  return ValidateBlocks(operation, operation.send, operation.recv, 1, 0);
}

absl::Status ValidateReduction(const Operation& operation) {
  const Reduction& reduction = operation.reduction;
  if (reduction.kind() == ReductionKind::kCustom &&
      (reduction.function() == nullptr || !*reduction.function())) {
    return InvalidArgument("the custom reduction has no function");
  }
  if (IsDefinedOn(reduction.kind(), operation.type)) return absl::OkStatus();
  return InvalidArgument(ReductionKindName(reduction.kind()), " is not defined on ",
                         ElementTypeName(operation.type));
}

}  // namespace

absl::string_view OperationKindName(OperationKind kind) {
  constexpr absl::string_view kNames[] = {
      "all-reduce",        "reduce",  "reduce-scatter", "all-gather", "broadcast", "all-to-all",
      "ragged-all-to-all", "permute", "barrier",        "send",       "recv"};
  return kNames[static_cast<int>(kind)];
}

int64_t Operation::UnitBytes(int num_ranks) const {
  switch (kind) {
    case OperationKind::kReduceScatter:
    case OperationKind::kBroadcast:
    case OperationKind::kRecv:
      return recv.bytes();
    case OperationKind::kAllToAll:
      return sends.empty() ? send.bytes() / num_ranks : sends[0].bytes();
    case OperationKind::kRaggedAllToAll:
      return ragged.row_elements * ByteWidth(type);
    case OperationKind::kBarrier:
      return 0;
    default:
      return send.bytes();
  }
}

bool Operation::OverwritesInput() const {
  for (size_t i = 0; i < sends.size(); ++i) {
    if (Overlap(sends[i], recvs[i])) return true;
  }
  return Overlap(send, recv);
}

absl::Status Validate(const Operation& operation, int rank, int num_ranks) {
  const BufferView& send = operation.send;
  const BufferView& recv = operation.recv;
  XL_RETURN_IF_ERROR(ValidateView(send, operation.type, "send"));
  XL_RETURN_IF_ERROR(ValidateView(recv, operation.type, "receive"));
  if (Reduces(operation.kind)) XL_RETURN_IF_ERROR(ValidateReduction(operation));
  switch (operation.kind) {
    case OperationKind::kAllReduce:
      return ValidateBlocks(operation, send, recv, 1, 0);
    case OperationKind::kReduce:
    case OperationKind::kBroadcast:
      if (operation.peer == rank) return ValidateBlocks(operation, send, recv, 1, 0);
      return ValidateRank(operation.peer, num_ranks, "root");
    case OperationKind::kReduceScatter:
      return ValidateBlocks(operation, send, recv, num_ranks, rank);
    case OperationKind::kAllGather:
      return ValidateBlocks(operation, recv, send, num_ranks, rank);
    case OperationKind::kAllToAll:
      return ValidateAllToAll(operation, num_ranks);
    case OperationKind::kRaggedAllToAll:
      return ValidateRagged(operation, num_ranks);
    case OperationKind::kPermute:
      return ValidatePermute(operation, num_ranks);
    case OperationKind::kSend:
    case OperationKind::kRecv:
      return ValidateRank(operation.peer, num_ranks, "peer");
    case OperationKind::kBarrier:
      break;
  }
  return absl::OkStatus();
}

absl::Status ValidateRaggedSlice(const Operation& operation, const CliqueKey& clique, int rank,
                                 int sender, int64_t index, int64_t offset, int64_t rows) {
  const int64_t expected = operation.ragged.recv_sizes[index];
  absl::Status status =
      rows == expected
          ? ValidateRows(offset, rows, operation.recv, operation.UnitBytes(clique.size()),
                         "receive")
          : InvalidArgument("the sender's size is ", rows, " rows and the receiver's ", expected);
  if (status.ok()) return status;
  return WithContext(status, "ragged-all-to-all from ", clique.DescribeRank(sender), " to ",
                     clique.DescribeRank(rank), ", entry ", index);
}

}  // namespace xla_like
