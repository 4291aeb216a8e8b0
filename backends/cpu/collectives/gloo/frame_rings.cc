#include "xla_like/backends/cpu/collectives/gloo/frame_rings.h"

#include <algorithm>
#include <cstring>

#include "xla_like/core/schedules/schedule.h"

namespace xla_like {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int kReportEvery = FrameRings::kSlots / 2;
static_assert(FrameRings::kSlots - (kReportEvery - 1) >= kFramesInFlight);

// A third report on one channel takes frames that the peer can only send once it has read the first.
constexpr int kControlSlots = 2 * kNumChannels + 8;

// Numbers the frames of all rings together. The bits are spread so that neither leftover data nor a
// half-written stamp can pass for one.
uint64_t Stamp(uint64_t frame) { return (frame + 1) * 0x9e3779b97f4a7c15; }

}  // namespace

// A slot holds this, the frame, and the stamp again.
struct alignas(kCacheLine) FrameRings::Envelope {
  uint64_t stamp;
  uint64_t bytes;
  std::array<uint64_t, kNumChannels> released;
};

FrameRings::Layout FrameRings::LayOut(int64_t frame_bytes) {
  Layout rings;
  int64_t start = 0;
  for (int i = 0; i < rings.size(); ++i) {
    const bool notices = i == static_cast<int>(Channel::kNotices);
    const int64_t capacity =
        i == kControl ? kMaxControlBytes : notices ? Link::kNoticeBytes : frame_bytes;
    rings[i] = {start, i == kControl ? kControlSlots : kSlots, capacity + 2 * kCacheLine};
    start += rings[i].slots * rings[i].slot_bytes;
  }
  return rings;
}

int64_t FrameRings::MemoryBytes(int64_t frame_bytes) {
  const Ring last = LayOut(frame_bytes).back();
  return last.start + last.slots * last.slot_bytes;
}

FrameRings::FrameRings(int64_t frame_bytes, std::byte* outgoing, std::byte* incoming, Put put)
    : rings_(LayOut(frame_bytes)), outgoing_(outgoing), incoming_(incoming), put_(std::move(put)) {}

std::byte* FrameRings::Reserve(Channel channel) {
  const int ring = static_cast<int>(channel);
  const Flow& flow = flows_[ring];
  if (flow.sent - flow.released_by_peer.load() >= kSlots) return nullptr;
  return outgoing_ + rings_[ring].Offset(flow.sent) + sizeof(Envelope);
}

void FrameRings::Send(Channel channel, int64_t bytes) {
  const std::lock_guard lock(send_mutex_);
  Transmit(static_cast<int>(channel), bytes);
}

void FrameRings::SendControl(absl::string_view message) {
  message = message.substr(0, kMaxControlBytes);
  const std::lock_guard lock(send_mutex_);
  std::byte* slot = outgoing_ + rings_[kControl].Offset(flows_[kControl].sent);
  std::ranges::copy(message, reinterpret_cast<char*>(slot + sizeof(Envelope)));
  Transmit(kControl, message.size());
}

void FrameRings::Transmit(int ring, int64_t bytes) {
  const int64_t offset = rings_[ring].Offset(flows_[ring].sent++);
  auto& envelope = *reinterpret_cast<Envelope*>(outgoing_ + offset);
  envelope.stamp = Stamp(total_sent_++);
  envelope.bytes = bytes;
  for (int i = 0; i < kNumChannels; ++i) {
    flows_[i].reported = envelope.released[i] = flows_[i].released.load();
  }
  std::memcpy(outgoing_ + offset + sizeof(Envelope) + bytes, &envelope.stamp, sizeof(uint64_t));
  put_(offset, sizeof(Envelope) + bytes + sizeof(uint64_t));
}

std::span<const std::byte> FrameRings::Peek(Channel channel) const {
  const int ring = static_cast<int>(channel);
  const uint64_t next = flows_[ring].released.load();
  if (flows_[ring].arrived.load() == next) return {};
  const std::byte* slot = incoming_ + rings_[ring].Offset(next);
  return {slot + sizeof(Envelope), reinterpret_cast<const Envelope*>(slot)->bytes};
}

void FrameRings::Release(Channel channel) {
  Flow& flow = flows_[static_cast<int>(channel)];
  if (++flow.released - flow.reported.load() >= kReportEvery) SendControl("");
}

std::optional<std::string> FrameRings::Accept() {
  const uint64_t stamp = Stamp(total_arrived_);
  for (int ring = 0; ring < rings_.size(); ++ring) {
    std::byte* slot = incoming_ + rings_[ring].Offset(flows_[ring].arrived.load());
    auto& envelope = *reinterpret_cast<Envelope*>(slot);
    // In another ring, a later frame may be arriving just now.
    if (std::atomic_ref(envelope.stamp).load() != stamp) continue;
    const std::byte* frame = slot + sizeof(Envelope);
    if (envelope.bytes > rings_[ring].slot_bytes - 2 * kCacheLine ||
        std::memcmp(frame + envelope.bytes, &stamp, sizeof(stamp)) != 0) {
      break;
    }
    // Once the counts below are published, the slot may be used again.
    const auto released = envelope.released;
    std::string message(reinterpret_cast<const char*>(frame), ring == kControl ? envelope.bytes : 0);
    ++total_arrived_;
    ++flows_[ring].arrived;
    for (int i = 0; i < kNumChannels; ++i) flows_[i].released_by_peer = released[i];
    return message;
  }
  return std::nullopt;
}

}  // namespace xla_like
