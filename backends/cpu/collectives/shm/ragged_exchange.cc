#include "xla_like/backends/cpu/collectives/shm/ragged_exchange.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace xla_like::shm {
namespace {

constexpr int64_t kReferenceBytes = RoundUp(sizeof(Reference), kCacheLineBytes);

}  // namespace

RaggedExchange::RaggedExchange(Member& member, Lockstep& lockstep)
    : member_(member),
      lockstep_(lockstep),
      place_bytes_((member.tuning().slot_bytes - kReferenceBytes) / member.num_ranks() /
                   kCacheLineBytes * kCacheLineBytes),
      outgoing_(member.num_ranks()),
      incoming_(member.num_ranks()) {}

bool RaggedExchange::Begin(const Operation& operation, int64_t row_bytes) {
  const std::span<const int64_t> sizes = operation.ragged.send_sizes;
  const int64_t bytes =
      row_bytes == 0 ? 0 : std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) * row_bytes;
  operation_ = &operation;
  row_bytes_ = row_bytes;
  slices_per_rank_ = sizes.size() / member_.num_ranks();
  const bool small = bytes <= 2 * member_.tuning().eager_bytes;
  location_ = small ? std::nullopt : member_.LocationToRead(operation.send);
  stream_ = 2 * bytes > member_.tuning().streaming_bytes;
  std::fill(outgoing_.begin(), outgoing_.end(), Cursor());
  std::fill(incoming_.begin(), incoming_.end(), Cursor());
  WriteStep();
  return small;
}

Block RaggedExchange::Place(Block payload, int rank) const {
  return payload + (kReferenceBytes + rank * place_bytes_);
}

Lockstep::Wanted RaggedExchange::wanted() const {
  return {Place({}, member_.rank()).position, 4 * kCacheLineBytes};
}

bool RaggedExchange::HasRoomForRecord(const Cursor& cursor) const {
  return cursor.records < slices_per_rank_ && cursor.used + sizeof(Record) <= place_bytes_;
}

void RaggedExchange::StartSlice(const Record& record, Cursor& cursor) const {
  ++cursor.records;
  cursor.used += sizeof(Record);
  cursor.bytes = record.rows * row_bytes_;
  // The offsets of an empty slice may be anything.
  if (cursor.bytes == 0) return;
  cursor.input_position = record.input_offset * row_bytes_;
  // The receiver checks this one before it is used; on the sender it may overflow.
  cursor.output_position = static_cast<uint64_t>(record.output_offset) * row_bytes_;
}

void RaggedExchange::WriteStep() {
  bool done = true;
  for (int peer = 0; peer < member_.num_ranks(); ++peer) {
    WriteStream(peer);
    const Cursor& cursor = outgoing_[peer];
    done &= cursor.records == slices_per_rank_ && cursor.bytes == 0;
    // A buffer that peers read during this step is free only after the next.
    if (location_.has_value()) done &= cursor.used == 0;
    incoming_[peer].used = 0;
  }
  if (location_.has_value()) {
    *AddressOf<Reference>(lockstep_.NextPayload(kReferenceBytes)) = {operation_->send, *location_};
  }
  streams_read_ = 0;
  lockstep_.Post((done ? kDone : 0) | (location_.has_value() ? kInPlace : 0));
}

void RaggedExchange::WriteStream(int peer) {
  const RaggedTables& tables = operation_->ragged;
  std::byte* const place =
      AddressOf<std::byte>(Place(lockstep_.NextPayload(kReferenceBytes), peer));
  Cursor& cursor = outgoing_[peer];
  for (cursor.used = 0;;) {
    const int64_t bytes = std::min(cursor.bytes, place_bytes_ - cursor.used);
    operation_->send.Read(cursor.input_position, bytes, place + cursor.used);
    cursor.used += bytes;
    cursor.input_position += bytes;
    cursor.bytes -= bytes;
    if (!HasRoomForRecord(cursor)) return;
    const int64_t index = peer * slices_per_rank_ + cursor.records;
    const Record record = {tables.input_offsets[index], tables.output_offsets[index],
                           tables.send_sizes[index]};
    std::memcpy(place + cursor.used, &record, sizeof(record));
    StartSlice(record, cursor);
    if (location_.has_value() || peer == member_.rank()) cursor.bytes = 0;
  }
}

Progress RaggedExchange::ReadStream(int peer, int64_t& budget) {
  const Block payload = lockstep_.Payload(peer, kReferenceBytes);
  const Block place = Place(payload, member_.rank());
  const bool own = peer == member_.rank();
  const bool in_place = own || (lockstep_.slot(peer).flags & kInPlace) != 0;
  BufferView remote;
  if (in_place && !own) {
    const Reference& reference = *AddressOf<Reference>(payload);
    remote = reference.pattern;
    if (!member_.Resolve(peer, reference.location, remote)) return Progress::kFailed;
  }
  for (Cursor& cursor = incoming_[peer];;) {
    const int64_t bytes = std::min(cursor.bytes, in_place ? budget : place_bytes_ - cursor.used);
    const Block from = in_place ? Block{own ? &operation_->send : &remote, cursor.input_position}
                                : place + cursor.used;
    BlockMover::Copy(from, {&operation_->recv, cursor.output_position}, bytes, stream_);
    (in_place ? cursor.input_position : cursor.used) += bytes;
    cursor.output_position += bytes;
    cursor.bytes -= bytes;
    if (in_place) budget -= bytes;
    if (in_place && cursor.bytes > 0) return Progress::kAdvanced;
    if (!HasRoomForRecord(cursor)) return Progress::kFinished;

    Record record;
    std::memcpy(&record, AddressOf<std::byte>(place + cursor.used), sizeof(record));
    absl::Status valid = ValidateRaggedSlice(*operation_, member_.clique(), member_.rank(), peer,
                                             peer * slices_per_rank_ + cursor.records,
                                             record.output_offset, record.rows);
    if (!valid.ok()) return member_.Failed(std::move(valid));
    StartSlice(record, cursor);
  }
}

Progress RaggedExchange::Continue() {
  const bool last_step = (lockstep_.common_flags() & kDone) != 0;
  Progress progress = Progress::kFinished;
  const auto read = [&] {
    for (int64_t budget = kWorkQuantumBytes; streams_read_ < member_.num_ranks(); ++streams_read_) {
      progress = ReadStream((member_.rank() + streams_read_) % member_.num_ranks(), budget);
      if (progress != Progress::kFinished) return;
    }
  };
  // The last step refers to no peer's buffer, and a peer that has finished it may fail at will.
  if (last_step) {
    read();
  } else if (!member_.InPeerMemory(read)) {
    return Progress::kFailed;
  }
  if (progress != Progress::kFinished || last_step) return progress;
  WriteStep();
  return Progress::kAdvanced;
}

}  // namespace xla_like::shm
