#include "xla_like/backends/cpu/collectives/gloo/frame_slots.h"

#include <cstring>
#include <deque>
#include <random>
#include <vector>

#include "xla_like/core/schedules/schedule.h"
#include "xla_like/core/test_support.h"

namespace xla_like::network {
namespace {

constexpr int64_t kFrameBytes = 128;

// Copies happen only when the test says so, and as late as a real connection may read them.
struct End {
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  void CopyTo(End& other, int64_t missing_bytes = 0) {
    const auto [offset, bytes] = puts.front();
    puts.pop_front();
    std::memcpy(Bytes(other.incoming) + offset, Bytes(outgoing) + offset, bytes - missing_bytes);
  }
  static std::byte* Bytes(std::vector<Line>& lines) {
    return reinterpret_cast<std::byte*>(lines.data());
  }

  std::vector<Line> outgoing = std::vector<Line>(FrameSlots::MemoryBytes(kFrameBytes) / 64);
  std::vector<Line> incoming = outgoing;
  std::deque<std::pair<int64_t, int64_t>> puts;
  FrameSlots slots{kFrameBytes, Bytes(outgoing), Bytes(incoming),
                   [this](int64_t offset, int64_t bytes) { puts.emplace_back(offset, bytes); }};
  int unaccepted = 0;
  std::array<int, kNumChannels> sent = {};
  std::array<int, kNumChannels> used = {};
};

int64_t SizeOfFrame(int number) { return 1 + number * 37 % kFrameBytes; }

bool TrySend(End& end, int channel) {
  std::byte* frame = end.slots.Reserve(Channel(channel));
  if (frame == nullptr) return false;
  const int number = end.sent[channel]++;
  std::memset(frame, number + channel, SizeOfFrame(number));
  end.slots.Send(Channel(channel), SizeOfFrame(number));
  return true;
}

void TryUse(End& end, int channel) {
  const std::span<const std::byte> frame = end.slots.Peek(Channel(channel));
  if (frame.empty()) return;
  const int number = end.used[channel]++;
  ASSERT_EQ(std::ranges::count(frame, std::byte(number + channel)), SizeOfFrame(number));
  ASSERT_EQ(frame.size(), SizeOfFrame(number));
  end.slots.Release(Channel(channel));
}

TEST(FrameSlotsTest, FramesArriveWholeAndInOrderUnderAnyTiming) {
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::array<End, 2> ends;
    // Uneven rates let each stage run far ahead of the others.
    std::discrete_distribution<int> actions(8, 0, 1, [&](double) { return 1 + random() % 20; });
    for (int i = 0; i < 10000 && !HasFailure(); ++i) {
      const int action = actions(random);
      End& end = ends[action % 2];
      End& other = ends[1 - action % 2];
      const int channel = random() % kNumChannels;
      if (action / 2 == 0 && !TrySend(end, channel) && other.puts.empty() && end.unaccepted == 0) {
        EXPECT_GE(end.sent[channel] - other.used[channel], schedules::kFramesInFlight);
      } else if (action / 2 == 1 && !end.puts.empty()) {
        end.CopyTo(other);
        ++other.unaccepted;
      } else if (action / 2 == 2 && end.unaccepted > 0) {
        ASSERT_EQ(end.slots.Accept(), "");
        --end.unaccepted;
      } else if (action / 2 == 3) {
        TryUse(end, channel);
      }
    }
    for (int channel = 0; channel < kNumChannels; ++channel) {
      EXPECT_GT(ends[0].used[channel] + ends[1].used[channel], 4 * FrameSlots::kSlots);
    }
  }
}

TEST(FrameSlotsTest, AFullChannelHoldsUpNothingElse) {
  End a;
  End b;
  while (TrySend(a, 0)) continue;
  EXPECT_EQ(a.sent[0], FrameSlots::kSlots);
  EXPECT_TRUE(TrySend(a, 1));
  a.slots.SendControl(std::string(10000, 'x'));
  std::optional<std::string> last;
  while (!a.puts.empty()) {
    a.CopyTo(b);
    last = b.slots.Accept();
  }
  EXPECT_EQ(last, std::string(FrameSlots::kMaxControlBytes, 'x'));
  EXPECT_FALSE(b.slots.Peek(Channel(1)).empty());
}

TEST(FrameSlotsTest, AFrameThatWasCutOffIsNotAccepted) {
  End a;
  End b;
  TrySend(a, 0);
  TrySend(a, 0);
  a.CopyTo(b);
  a.CopyTo(b, /*missing_bytes=*/9);
  EXPECT_EQ(b.slots.Accept(), "");
  EXPECT_EQ(b.slots.Accept(), std::nullopt);
}

}  // namespace
}  // namespace xla_like::network
