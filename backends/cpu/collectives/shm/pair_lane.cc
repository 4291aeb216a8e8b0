#include "xla_like/backends/cpu/collectives/shm/pair_lane.h"

#include <algorithm>

namespace xla_like::shm {

Progress PairLane::Begin(const Operation& operation, const Signature& signature) {
  if (!std::exchange(reserved_, true)) {
    if (absl::Status status = member_.control().ReserveChannel(from_, to_); !status.ok()) {
      return member_.Failed(std::move(status));
    }
  }
  operation_ = &operation;
  signature_ = &signature;
  bytes_ = operation.UnitBytes(member_.num_ranks());
  position_ = 0;
  referenced_ = false;
  spins_left_ = member_.tuning().brief_spins;
  const bool cheap =
      operation.kind == OperationKind::kSend || bytes_ <= member_.tuning().eager_bytes;
  return cheap ? Advance() : Progress::kAdvanced;
}

bool PairLane::ReceiverIsWithin(int cells) {
  if (cells_ - known_consumed_ > cells) {
    known_consumed_ = member_.control().channel(from_, to_).cells_consumed.load();
  }
  return cells_ - known_consumed_ <= cells;
}

bool PairLane::IsBlocked() {
  if (operation_->kind == OperationKind::kSend) {
    return !ReceiverIsWithin(referenced_ ? 0 : Channel::kCells - 1);
  }
  return next_cell().number.load() != static_cast<uint32_t>(cells_ + 1);
}

Progress PairLane::Advance() {
  for (; IsBlocked(); --spins_left_) {
    if (spins_left_ == 0) return member_.CliqueFailed() ? Progress::kFailed : Progress::kBlocked;
    PauseSpinning();
    if (operation_->kind == OperationKind::kRecv)
      __builtin_prefetch(
          AddressOf<std::byte>(member_.control().Payload(next_cell(), NextChunkBytes())));
  }
  const Progress progress = operation_->kind == OperationKind::kSend ? Send() : Receive();
  if (progress == Progress::kFinished) operation_ = nullptr;
  return progress;
}

int64_t PairLane::NextChunkBytes() const {
  return std::min(bytes_ - position_, member_.tuning().cell_bytes);
}

Progress PairLane::Send() {
  if (referenced_) return Progress::kFinished;
  const BufferView& send = operation_->send;
  Cell& cell = next_cell();
  std::optional<int64_t> location;
  if (position_ == 0) {
    cell.signature = *signature_;
    if (send.bytes() > member_.tuning().eager_bytes) location = member_.LocationToRead(send);
  }
  if (location.has_value()) {
    *AddressOf<Reference>(member_.control().Payload(cell, sizeof(Reference))) = {send, *location};
    referenced_ = true;
  } else {
    const int64_t bytes = NextChunkBytes();
    send.Read(position_, bytes, AddressOf<std::byte>(member_.control().Payload(cell, bytes)));
    position_ += bytes;
  }
  cell.by_reference = referenced_;
  cell.digest = signature_->Digest();
  cell.number.store(++cells_);
  member_.Wake(to_);
  return position_ == send.bytes() ? Progress::kFinished : Progress::kAdvanced;
}

Progress PairLane::Receive() {
  const Cell& cell = next_cell();
  if (cell.digest != signature_->Digest()) {
    return member_.Failed(MismatchError(member_.clique(), from_, cell.signature, to_, *signature_));
  }
  if (cell.by_reference != 0) {
    if (const Progress read = ReceiveInPlace(cell); read != Progress::kFinished) return read;
  } else {
    const int64_t bytes = NextChunkBytes();
    BlockMover::Copy(member_.control().Payload(cell, bytes), {&operation_->recv, position_}, bytes,
                     member_.Streams(*operation_));
    position_ += bytes;
  }
  member_.control().channel(from_, to_).cells_consumed.store(++cells_);
  member_.Wake(from_);
  return position_ == bytes_ ? Progress::kFinished : Progress::kAdvanced;
}

Progress PairLane::ReceiveInPlace(const Cell& cell) {
  Reference source = *AddressOf<Reference>(member_.control().Payload(cell, sizeof(Reference)));
  const int64_t bytes = std::min(bytes_ - position_, kWorkQuantumBytes);
  const auto copy = [&] {
    BlockMover::Copy({&source.pattern, position_}, {&operation_->recv, position_}, bytes,
                     member_.Streams(*operation_));
  };
  if (!member_.Resolve(from_, source.location, source.pattern) || !member_.InPeerMemory(copy)) {
    return Progress::kFailed;
  }
  position_ += bytes;
  return position_ == bytes_ ? Progress::kFinished : Progress::kAdvanced;
}

}  // namespace xla_like::shm
