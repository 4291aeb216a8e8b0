#include "xla_like/backends/cpu/collectives/network/schedule_run.h"

#include <algorithm>
#include <cstring>

#include "xla_like/backends/cpu/collectives/reduce_kernels.h"
#include "xla_like/core/status.h"

namespace xla_like::network {
namespace {

constexpr int64_t kStreamingBytes = 8 << 20;
// Below this, a copy through a frame costs less than going round it.
constexpr int64_t kDirectBytes = 8 << 10;
constexpr uint64_t kHistoryMultiplier = 0x9e3779b97f4a7c15;

bool IsFrame(const Place& place) { return place.space == Place::Space::kPeer; }

ElementType AccumulatorOf(const Operation& operation) {
  return Reduces(operation.kind) ? AccumulatorType(operation.type, operation.reduction.kind())
                                 : operation.type;
}

}  // namespace

absl::Status ScheduleRun::Start(const Operation& operation, const Signature& signature) {
  operation_ = &operation;
  channel_ = IsPointToPoint(operation.kind) ? Channel::kMessages : Channel::kCollectives;
  header_.history = header_.history * kHistoryMultiplier + header_.digest;
  header_.signature = signature;
  header_.digest = signature.Digest();
  awaited_.clear();
  if (operation.kind == OperationKind::kRaggedAllToAll) {
    StartRaggedTables();
    return absl::OkStatus();
  }
  if (operation.kind == OperationKind::kPermute) {
    const bool sends = std::ranges::count(operation.targets, RankId(self_.rank)) != 0;
    if (sends != (operation.peer == self_.rank)) {
      return PermuteMismatchError(self_.clique, self_.rank, self_.rank, sends);
    }
  }
  StartRegular(operation);
  return absl::OkStatus();
}

Problem ScheduleRun::ProblemFor(const Operation& operation) const {
  const int num_ranks = self_.clique.size();
  return {.kind = operation.kind,
          .rank = self_.rank,
          .num_ranks = num_ranks,
          .count = operation.UnitBytes(num_ranks) / ByteWidth(operation.type),
          .frame_elements = self_.payload_bytes() / ByteWidth(AccumulatorOf(operation)),
          .peer = operation.peer,
          .targets = operation.targets};
}

void ScheduleRun::StartSchedule(const Operation& operation, const Problem& problem) {
  context_.type = operation.type;
  context_.accumulator = AccumulatorOf(operation);
  context_.reduction = &operation.reduction;
  const bool rounds = IsFloat(operation.type) || IsComplex(operation.type) ||
                      operation.reduction.kind() == ReductionKind::kCustom;
  const schedules::Payload payload = {static_cast<int>(ByteWidth(context_.type)),
                                      static_cast<int>(ByteWidth(context_.accumulator)), !rounds};
  schedule_.Start(self_.selector.Select(problem, payload), problem);
  context_.ReserveScratch(schedule_.scratch_elements() * payload.partial_bytes);
}

void ScheduleRun::StartRegular(const Operation& operation) {
  const int64_t unit_bytes = operation.UnitBytes(self_.clique.size());
  context_.input.SetRegular(operation.send, operation.sends, unit_bytes);
  context_.output.SetRegular(operation.recv, operation.recvs, unit_bytes);
  StartSchedule(operation, ProblemFor(operation));
}

void ScheduleRun::StartRaggedTables() {
  const RaggedTables& tables = operation_->ragged;
  const size_t slices = tables.send_sizes.size() / self_.clique.size();
  ragged_.announced.clear();
  for (size_t first = 0; first < tables.send_sizes.size(); first += slices) {
    for (std::span<const int64_t> table : {tables.output_offsets, tables.send_sizes}) {
      std::ranges::copy(table.subspan(first, slices), std::back_inserter(ragged_.announced));
    }
  }
  const BufferView view = BufferView::Of(ragged_.announced);
  ragged_.exchange = {OperationKind::kAllToAll, ElementType::kS64, view, view};
  ragged_.exchanging_tables = true;
  StartRegular(ragged_.exchange);
}

absl::Status ScheduleRun::StartRaggedData() {
  const Operation& operation = *operation_;
  const RaggedTables& tables = operation.ragged;
  const int num_ranks = self_.clique.size();
  const size_t slices = tables.recv_sizes.size() / num_ranks;
  ragged_.output_offsets.clear();
  for (size_t i = 0; i < tables.recv_sizes.size(); ++i) {
    const size_t sender = i / slices;
    const int64_t* announced = &ragged_.announced[sender * slices + i];
    XL_RETURN_IF_ERROR(ValidateRaggedSlice(operation, self_.clique, self_.rank, sender, i,
                                           announced[0], announced[slices]));
    ragged_.output_offsets.push_back(announced[0]);
  }
  const int64_t row_bytes = operation.UnitBytes(num_ranks);
  context_.input.SetRagged(operation.send, num_ranks, row_bytes, tables.input_offsets,
                           tables.send_sizes);
  context_.output.SetRagged(operation.recv, num_ranks, row_bytes, ragged_.output_offsets,
                            tables.recv_sizes);
  ragged_.send_counts.resize(num_ranks);
  ragged_.recv_counts.resize(num_ranks);
  for (int peer = 0; peer < num_ranks; ++peer) {
    ragged_.send_counts[peer] = context_.input.RaggedBytes(peer) / ByteWidth(operation.type);
    ragged_.recv_counts[peer] = context_.output.RaggedBytes(peer) / ByteWidth(operation.type);
  }
  Problem problem = ProblemFor(operation);
  problem.send_counts = ragged_.send_counts;
  problem.recv_counts = ragged_.recv_counts;
  StartSchedule(operation, problem);
  return absl::OkStatus();
}

absl::StatusOr<bool> ScheduleRun::Advance(int64_t budget_bytes) {
  bool advanced = false;
  awaited_.clear();
  while (!finished() && budget_bytes > 0) {
    const Step step = schedule_.step();
    context_.streams_output =
        operation_->recv.bytes() >= kStreamingBytes && !schedule_.is_read_again();
    const std::optional<DirectCopy> copy = AsDirectCopy(step);
    XL_RETURN_IF_ERROR(copy ? RunDirectly(step, *copy) : RunThroughFrames(step));
    if (!awaited_.empty()) break;
    budget_bytes -=
        step.count * ByteWidth(context_.type) * (step.sources.size() + step.destinations.size());
    advanced = true;
    schedule_.Next();
    if (finished() && std::exchange(ragged_.exchanging_tables, false)) {
      XL_RETURN_IF_ERROR(StartRaggedData());
    }
  }
  return advanced;
}

std::optional<ScheduleRun::DirectCopy> ScheduleRun::AsDirectCopy(const Step& step) const {
  const int64_t width = ByteWidth(context_.type);
  if (step.sources.size() != 1 || step.count * width < kDirectBytes) return std::nullopt;
  bool fits = true;
  auto locate = [&](const Place& place) -> std::byte* {
    fits &= context_.WidthAt(place) == width && place.space != Place::Space::kScratch;
    if (IsFrame(place)) {
      fits &= place.offset == 0 && !place.continues && self_.link.MovesDirectly(place.index);
    }
    if (IsFrame(place) || !fits) return nullptr;
    std::byte* data =
        context_.LayoutAt(place).Contiguous(place.index, place.offset * width, step.count * width);
    fits = data != nullptr;
    return data;
  };
  DirectCopy copy = {locate(step.sources.front())};
  for (const Place& place : step.destinations) {
    if (std::byte* to = locate(place)) copy.to = to;
  }
  // From beyond the caches, our copy to a frame and the kernel's from there beat the kernel's
  // alone.
  const bool pays = copy.from == nullptr ? copy.to != nullptr : !context_.streams_output;
  return fits && pays ? std::optional(copy) : std::nullopt;
}

absl::Status ScheduleRun::RunThroughFrames(const Step& step) {
  XL_RETURN_IF_ERROR(FindReceivedFrames(step, false));
  XL_RETURN_IF_ERROR(ReserveFrames(step));
  if (!awaited_.empty()) return absl::OkStatus();
  self_.evaluator.Evaluate(context_, step, schedule_.scratch_area(), received_, to_send_);
  PassFramesOn(step);
  return absl::OkStatus();
}

absl::Status ScheduleRun::RunDirectly(const Step& step, const DirectCopy& copy) {
  XL_RETURN_IF_ERROR(FindReceivedFrames(step, true));
  XL_RETURN_IF_ERROR(ReserveFrames(step));
  if (!awaited_.empty()) return absl::OkStatus();
  if (copy.from == nullptr) {
    const int sender = step.sources.front().index;
    if (!self_.link.ReceiveInto(sender, channel_, sizeof(FrameHeader), copy.to)) {
      awaited_.push_back(sender);
      return absl::OkStatus();
    }
    self_.link.Release(sender, channel_);
  }
  const std::span data(copy.from == nullptr ? copy.to : copy.from,
                       step.count * ByteWidth(context_.type));
  for (const Place& place : step.destinations) {
    if (IsFrame(place)) self_.link.SendFrom(place.index, channel_, sizeof(FrameHeader), data);
  }
  if (copy.from != nullptr && copy.to != nullptr) {
    CopyToAll(copy.from, {&copy.to, 1}, data.size());
  }
  return absl::OkStatus();
}

absl::Status ScheduleRun::FindReceivedFrames(const Step& step, bool heads_suffice) {
  received_.clear();
  for (const Place& place : step.sources) {
    if (!IsFrame(place)) continue;
    // Asked first, as a peer may send its last frame and leave in between.
    const bool left = self_.link.HasLeft(place.index);
    const std::span<const std::byte> frame = heads_suffice
                                                 ? self_.link.PeekHead(place.index, channel_)
                                                 : self_.link.Peek(place.index, channel_);
    const FrameHeader* header = FrameHeader::Of(frame);
    if (header == nullptr && left) return DepartureError(place.index);
    // A peer that has moved on, or came here by other collectives, shows that an earlier one
    // differed. The rank that holds a frame of that one is given time to report it.
    if (header == nullptr || (header->history != header_.history && !left &&
                              header->signature.sequence >= header_.signature.sequence)) {
      awaited_.push_back(place.index);
      continue;
    }
    XL_RETURN_IF_ERROR(CheckFrame(place, step.count, frame));
    received_.push_back(frame.data() + sizeof(FrameHeader));
  }
  return absl::OkStatus();
}

absl::Status ScheduleRun::ReserveFrames(const Step& step) {
  to_send_.clear();
  for (const Place& place : step.destinations) {
    if (!IsFrame(place)) continue;
    if (self_.link.HasLeft(place.index)) return DepartureError(place.index);
    if (std::byte* frame = self_.link.Reserve(place.index, channel_)) {
      header_.declines = place.declines;
      std::memcpy(frame, &header_, sizeof(header_));
      to_send_.push_back(frame + sizeof(header_));
    } else if (std::ranges::count(awaited_, place.index) == 0) {
      awaited_.push_back(place.index);
    }
  }
  return absl::OkStatus();
}

absl::Status ScheduleRun::CheckFrame(const Place& place, int64_t count,
                                     std::span<const std::byte> frame) const {
  const FrameHeader& theirs = *FrameHeader::Of(frame);
  if (theirs.digest != header_.digest) {
    return MismatchError(self_.clique, self_.rank, header_.signature, place.index,
                         theirs.signature);
  }
  if (theirs.history != header_.history) {
    return absl::FailedPreconditionError(absl::StrCat(
        self_.clique.DescribeRank(place.index), " and ", self_.clique.DescribeRank(self_.rank),
        " issued different operations before ", header_.signature.ToString()));
  }
  if (theirs.declines != place.declines) {
    return PermuteMismatchError(self_.clique, place.index, self_.rank, place.declines);
  }
  const int64_t needed = FrameBytes(place, count);
  if (place.continues ? frame.size() >= needed : frame.size() == needed) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(self_.clique.DescribeRank(place.index),
                                          " sent a frame of ", frame.size(), " bytes in place of ",
                                          needed, " in ", header_.signature.ToString()));
}

absl::Status ScheduleRun::CheckNotSkippedBy(int peer) const {
  const FrameHeader* theirs = FrameHeader::Of(self_.link.Glance(peer, channel_));
  if (theirs == nullptr || theirs->signature.sequence <= header_.signature.sequence ||
      std::ranges::none_of(schedule_.step().sources, [&](const Place& place) {
        return IsFrame(place) && place.index == peer;
      })) {
    return absl::OkStatus();
  }
  return MismatchError(self_.clique, self_.rank, header_.signature, peer, theirs->signature);
}

// Sends come first, as peers are waiting for them.
void ScheduleRun::PassFramesOn(const Step& step) {
  for (const Place& place : step.destinations) {
    if (!IsFrame(place) || place.continues) continue;
    self_.link.Send(place.index, channel_, FrameBytes(place, step.count));
  }
  for (const Place& place : step.sources) {
    if (IsFrame(place) && !place.continues) self_.link.Release(place.index, channel_);
  }
}

int64_t ScheduleRun::FrameBytes(const Place& place, int64_t count) const {
  return sizeof(FrameHeader) + (place.offset + count) * context_.WidthAt(place);
}

absl::Status ScheduleRun::DepartureError(int peer) const {
  return absl::UnavailableError(absl::StrCat(
      self_.clique.DescribeRank(peer), " has left clique ", self_.clique.ToString(), ", but ",
      self_.clique.DescribeRank(self_.rank), " needs it for ", header_.signature.ToString()));
}

}  // namespace xla_like::network
