#include "xla_like/backends/cpu/collectives/shm/staged_collective.h"

#include <algorithm>

namespace xla_like::shm {
namespace {

// A short reduction is left to the first few ranks, so that it costs no line for each pair.
constexpr int64_t kLeastSliceBytes = 1024;

}  // namespace

bool StagedCollective::IsSmall(OperationKind kind, int64_t unit_bytes) const {
  const int others = member_.num_ranks() - 1;
  const bool per_rank = kind == OperationKind::kReduceScatter || kind == OperationKind::kAllToAll;
  return others == 0 || unit_bytes * (per_rank ? others : 1) <= member_.tuning().eager_bytes;
}

StagedCollective::Layout StagedCollective::LayoutFor(OperationKind kind, int64_t unit_bytes) const {
  const int num_ranks = member_.num_ranks();
  // In one phase, each reducing rank reads all of everyone's data.
  // Between two ranks, that is no more than both phases together.
  const bool cheap_in_one_phase =
      num_ranks == 2 || unit_bytes * (num_ranks - 1) <= 2 * member_.tuning().eager_bytes;
  switch (kind) {
    case OperationKind::kAllReduce:
      return cheap_in_one_phase && num_ranks <= kFanIn ? Layout::kShared : Layout::kSliced;
    case OperationKind::kReduce:
      return cheap_in_one_phase ? Layout::kShared : Layout::kSliced;
    case OperationKind::kReduceScatter:
    case OperationKind::kAllToAll:
      return Layout::kPerRank;
    default:
      return Layout::kShared;
  }
}

void StagedCollective::Begin(const Operation& operation, int64_t unit_bytes) {
  const int num_ranks = member_.num_ranks();
  operation_ = &operation;
  unit_bytes_ = unit_bytes;
  layout_ = LayoutFor(operation.kind, unit_bytes);
  const int places = layout_ == Layout::kShared    ? 1
                     : layout_ == Layout::kPerRank ? num_ranks - 1
                                                   : num_ranks;
  chunk_bytes_ = unit_bytes;
  if (layout_ == Layout::kSliced) {
    chunk_bytes_ = std::max(RoundUp(unit_bytes / num_ranks + 1, kCacheLineBytes), kLeastSliceBytes);
  }
  if (chunk_bytes_ * places > member_.tuning().slot_bytes) {
    chunk_bytes_ = member_.tuning().slot_bytes / places / kCacheLineBytes * kCacheLineBytes;
  }
  payload_bytes_ = chunk_bytes_ * places;
  // Out of a peer's cache memcpy is faster than a streaming loop, which therefore pays only later.
  stream_ = unit_bytes > member_.tuning().eager_bytes &&
            member_.Streams(operation, Reduces(operation.kind) ? 1 : 1.5);
  step_ = 0;
  WriteStep();
}

Lockstep::Wanted StagedCollective::wanted() const {
  return {0, payload_bytes_ > sizeof(Slot::short_payload) ? payload_bytes_ : 0};
}

bool StagedCollective::IsDoneEarly() const {
  return IsRooted(operation_->kind) && layout_ == Layout::kShared && chunk_bytes_ == unit_bytes_ &&
         (operation_->peer == member_.rank()) == (operation_->kind == OperationKind::kBroadcast);
}

StagedCollective::Range StagedCollective::Chunk(int64_t step, int owner) const {
  const int64_t index = layout_ == Layout::kSliced ? step * member_.num_ranks() + owner : step;
  const int64_t offset = index * chunk_bytes_;
  return {offset, std::clamp<int64_t>(unit_bytes_ - offset, 0, chunk_bytes_)};
}

// With kPerRank a rank keeps no place for itself, so that more short payloads fit in one line.
Block StagedCollective::Incoming(int from, int place) const {
  if (layout_ == Layout::kPerRank && place > from) --place;
  return lockstep_.Payload(from, payload_bytes_) + place * chunk_bytes_;
}

Block StagedCollective::Outgoing(int place) const {
  if (layout_ == Layout::kPerRank && place > member_.rank()) --place;
  return lockstep_.NextPayload(payload_bytes_) + place * chunk_bytes_;
}

void StagedCollective::WriteStep() {
  const Operation& operation = *operation_;
  const int rank = member_.rank();
  if (layout_ == Layout::kShared) {
    const bool needed = operation.kind == OperationKind::kBroadcast ? operation.peer == rank
                        : operation.kind == OperationKind::kReduce  ? operation.peer != rank
                        : operation.kind == OperationKind::kPermute ? !operation.targets.empty()
                                                                    : member_.num_ranks() > 1;
    const Range chunk = Chunk(step_);
    if (needed) operation.send.Read(chunk.offset, chunk.bytes, AddressOf<std::byte>(Outgoing(0)));
  } else {
    for (int peer = 0; peer < member_.num_ranks(); ++peer) {
      if (peer == rank) continue;
      const Range chunk = Chunk(step_, peer);
      const Block from = operation.SendBlock(layout_ == Layout::kPerRank ? peer : 0, unit_bytes_);
      from.view->Read(from.position + chunk.offset, chunk.bytes,
                      AddressOf<std::byte>(Outgoing(peer)));
    }
  }
  lockstep_.Post();
}

std::span<const Block> StagedCollective::Contributions(int place, Block own) {
  for (int from = 0; from < member_.num_ranks(); ++from) {
    sources_[from] = from == member_.rank() ? own : Incoming(from, place);
  }
  return sources_;
}

void StagedCollective::ReadShared() {
  const Operation& operation = *operation_;
  const Range chunk = Chunk(step_);
  const Block own = {&operation.send, chunk.offset};
  const Block result = {&operation.recv, chunk.offset};
  const auto copy_from = [&](int from, Block to) {
    BlockMover::Copy(from == member_.rank() ? own : Incoming(from, 0), to, chunk.bytes, stream_);
  };
  if (operation.kind == OperationKind::kAllGather) {
    for (int from = 0; from < member_.num_ranks(); ++from) {
      copy_from(from, result + from * unit_bytes_);
    }
  } else if (!Reduces(operation.kind)) {
    if (operation.peer >= 0) copy_from(operation.peer, result);
  } else if (operation.kind == OperationKind::kAllReduce || operation.peer == member_.rank()) {
    member_.mover().Fold(operation, Contributions(0, own), {&result, 1}, 0, chunk.bytes, {stream_});
  }
}

void StagedCollective::ReadPerRank() {
  const Operation& operation = *operation_;
  const int rank = member_.rank();
  const Range chunk = Chunk(step_);
  const auto sources = Contributions(rank, operation.SendBlock(rank, unit_bytes_) + chunk.offset);
  if (operation.kind == OperationKind::kReduceScatter) {
    const Block result = {&operation.recv, chunk.offset};
    return member_.mover().Fold(operation, sources, {&result, 1}, 0, chunk.bytes, {stream_});
  }
  for (int from = 0; from < member_.num_ranks(); ++from) {
    BlockMover::Copy(sources[from], operation.RecvBlock(from, unit_bytes_) + chunk.offset,
                     chunk.bytes, stream_);
  }
}

void StagedCollective::ReadSliced() {
  const Operation& operation = *operation_;
  const int rank = member_.rank();
  const bool receives = operation.kind == OperationKind::kAllReduce || operation.peer == rank;
  const Range slice = Chunk(step_, rank);
  const Block results[] = {{&operation.recv, slice.offset}, Outgoing(rank)};
  member_.mover().Fold(operation, Contributions(rank, {&operation.send, slice.offset}),
                       std::span(results).subspan(receives ? 0 : 1), 0, slice.bytes,
                       {receives && stream_});
  for (int owner = 0; receives && step_ > 0 && owner < member_.num_ranks(); ++owner) {
    if (owner == rank) continue;
    const Range reduced = Chunk(step_ - 1, owner);
    BlockMover::Copy(Incoming(owner, owner), {&operation.recv, reduced.offset}, reduced.bytes,
                     stream_);
  }
}

Progress StagedCollective::Continue() {
  switch (layout_) {
    case Layout::kShared:
      ReadShared();
      break;
    case Layout::kPerRank:
      ReadPerRank();
      break;
    case Layout::kSliced:
      ReadSliced();
      break;
  }
  // Reduced slices travel a step behind.
  if (Chunk(layout_ == Layout::kSliced ? step_ : step_ + 1).bytes == 0) return Progress::kFinished;
  ++step_;
  WriteStep();
  return Progress::kAdvanced;
}

}  // namespace xla_like::shm
