#include "xla_like/backends/gpu/nccl/ragged.h"

#include <algorithm>

#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

constexpr char kSource[] =
#include "backends/gpu/nccl/place_slices.cuh.inc"
    ;
constexpr int64_t kMostBlockRows = 1024;

// The kernel declares the same.
struct ArrivedSlice {
  int64_t offset, bytes;
};

}  // namespace

absl::Status EnqueueRagged(const Operation& operation, int num_ranks, NcclHandle& nccl,
                           Staging& staging) {
  const RaggedTables& tables = operation.ragged;
  const int64_t count = std::ssize(tables.recv_sizes);
  const int64_t row_bytes = operation.UnitBytes(num_ranks), out_bytes = operation.recv.bytes();
  if (count == 0 || row_bytes == 0) return absl::OkStatus();
  const int64_t per_peer = count / num_ranks, table_bytes = per_peer * sizeof(int64_t);

  XL_ASSIGN_OR_RETURN(std::byte * table, staging.Pinned(count * sizeof(ArrivedSlice)));
  const std::span slices(reinterpret_cast<ArrivedSlice*>(table), count);
  int64_t total = 0, largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t rows = tables.recv_sizes[i];
    slices[i] = {total, rows >= 0 && rows <= out_bytes / row_bytes ? rows * row_bytes : 0};
    total += slices[i].bytes;
    largest = std::max(largest, slices[i].bytes);
  }
  XL_ASSIGN_OR_RETURN(std::byte * send, staging.Input(operation.send));
  XL_ASSIGN_OR_RETURN(std::byte * out, staging.Output(operation.recv, /*keeps_contents=*/true));
  XL_ASSIGN_OR_RETURN(std::byte * positions, staging.Input(BufferView::Of(tables.output_offsets)));
  XL_ASSIGN_OR_RETURN(std::byte * first_rows, staging.Scratch(num_ranks * table_bytes));
  XL_ASSIGN_OR_RETURN(std::byte * arrived, staging.Scratch(total));

  std::vector<NcclHandle::Piece> sends, recvs;
  for (int peer = 0; peer < num_ranks; ++peer) {
    sends.push_back({peer, positions + peer * table_bytes, table_bytes});
    recvs.push_back({peer, first_rows + peer * table_bytes, table_bytes});
    for (int64_t i = peer * per_peer; i < (peer + 1) * per_peer; ++i) {
      const int64_t bytes = tables.send_sizes[i] * row_bytes;
      if (bytes > 0) sends.push_back({peer, send + tables.input_offsets[i] * row_bytes, bytes});
      recvs.push_back({peer, arrived + slices[i].offset, slices[i].bytes});
    }
  }
  Gpu& gpu = staging.resources().gpu();
  XL_ASSIGN_OR_RETURN(void* kernel, gpu.Function(kSource, "place_slices"));
  XL_RETURN_IF_ERROR(nccl.Exchange(sends, recvs, staging.stream()));
  LaunchShape shape = gpu.StridingShape(largest / 64);
  shape.blocks[1] = std::min(count, kMostBlockRows);
  return gpu.LaunchWith(kernel, shape, staging.stream(), table, first_rows, count, arrived, out,
                        row_bytes, out_bytes);
}

RaggedCheck::RaggedCheck(const Operation& operation)
    : announced_(operation.ragged.recv_sizes.size()),
      recv_sizes_(operation.ragged.recv_sizes.begin(), operation.ragged.recv_sizes.end()),
      receiving_(operation) {
  const RaggedTables& tables = operation.ragged;
  for (size_t i = 0; i < announced_.size(); ++i) {
    sent_.push_back({tables.output_offsets[i], tables.send_sizes[i]});
  }
  receiving_.ragged = {.row_elements = tables.row_elements, .recv_sizes = recv_sizes_};
}

Future RaggedCheck::Exchange(Communicator& host, const CallOptions& options) {
  return host.AllToAll(BufferView::Of(sent_), BufferView::Of(announced_), ElementType::kS64,
                       options);
}

absl::Status RaggedCheck::Verdict(const Communicator& host) const {
  const int64_t count = std::ssize(announced_);
  for (int64_t i = 0; i < count; ++i) {
    const auto sender = static_cast<int>(i * host.num_ranks() / count);
    XL_RETURN_IF_ERROR(ValidateRaggedSlice(receiving_, host.clique(), host.rank().value(), sender,
                                           i, announced_[i].offset, announced_[i].rows));
  }
  return absl::OkStatus();
}

}  // namespace xla_like::gpu
