#include "xla_like/backends/gpu/nccl/collective_queue.h"

#include "xla_like/backends/gpu/nccl/ragged.h"
#include "xla_like/core/status.h"

namespace xla_like::gpu {

using enum OperationKind;

absl::Status CollectiveQueue::Enqueue(const Operation& operation, Staging& staging) {
  if (operation.UnitBytes(num_ranks_) == 0) return absl::OkStatus();
  XL_RETURN_IF_ERROR(EnqueueStaged(operation, staging));
  return staging.Unpack();
}

absl::Status CollectiveQueue::EnqueueStaged(const Operation& operation, Staging& staging) {
  if (operation.kind == kRaggedAllToAll)
    return EnqueueRagged(operation, num_ranks_, nccl_, staging);
  if (operation.kind == kAllToAll) return EnqueueAllToAll(operation, staging);
  if (operation.kind == kPermute) return EnqueuePermute(operation, staging);
  XL_ASSIGN_OR_RETURN(std::byte * send, staging.Input(operation.send));
  XL_ASSIGN_OR_RETURN(std::byte * recv, staging.Output(operation.recv));
  if (Reduces(operation.kind)) return reductions_.Enqueue(operation, send, recv, staging);
  const size_t bytes = operation.UnitBytes(num_ranks_);
  void* const stream = staging.stream();
  return nccl_.Use([&](const Nccl& nccl, void* comm) {
    return operation.kind == kAllGather
               ? nccl.ncclAllGather(send, recv, bytes, Nccl::kU8, comm, stream)
               : nccl.ncclBroadcast(send, recv, bytes, Nccl::kU8, operation.peer, comm, stream);
  });
}

absl::Status CollectiveQueue::EnqueueAllToAll(const Operation& operation, Staging& staging) {
  const int64_t bytes = operation.UnitBytes(num_ranks_);
  const bool in_place = operation.OverwritesInput();
  const bool has_lists = !operation.sends.empty();
  std::vector<NcclHandle::Piece> sends, recvs;
  std::byte *send = nullptr, *recv = nullptr;
  for (int peer = 0; peer < num_ranks_; ++peer) {
    const Block from = operation.SendBlock(peer, bytes), to = operation.RecvBlock(peer, bytes);
    if (peer == 0 || has_lists) {
      XL_ASSIGN_OR_RETURN(send, staging.Input(*from.view, in_place));
      XL_ASSIGN_OR_RETURN(recv, staging.Output(*to.view));
    }
    sends.push_back({peer, send + from.position, bytes});
    recvs.push_back({peer, recv + to.position, bytes});
  }
  return nccl_.Exchange(sends, recvs, staging.stream());
}

absl::Status CollectiveQueue::EnqueuePermute(const Operation& operation, Staging& staging) {
  const int64_t bytes = operation.recv.bytes();
  const bool has_source = operation.peer >= 0;
  std::vector<NcclHandle::Piece> sends, recvs;
  if (!operation.targets.empty()) {
    XL_ASSIGN_OR_RETURN(std::byte * send,
                        staging.Input(operation.send, has_source && operation.OverwritesInput()));
    for (RankId target : operation.targets) sends.push_back({target.value(), send, bytes});
  }
  XL_ASSIGN_OR_RETURN(std::byte * recv, staging.Output(operation.recv));
  if (has_source) recvs.push_back({operation.peer, recv, bytes});
  XL_RETURN_IF_ERROR(nccl_.Exchange(sends, recvs, staging.stream()));
  if (has_source) return absl::OkStatus();
  return staging.resources().copier().Zero({recv, bytes}, staging.stream());
}

}  // namespace xla_like::gpu
