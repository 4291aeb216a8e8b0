#include "xla_like/backends/cpu/collectives/tcp/stream.h"

#include <sys/socket.h>

#include <algorithm>
#include <random>

#include "xla_like/core/test_support.h"

namespace xla_like::tcp {
namespace {

constexpr int kFrameBytes = 40'000;
constexpr int kHeadBytes = 16;

// Frames of any size, whose contents tell their number.
std::vector<std::byte> FrameNumber(int channel, int number) {
  std::minstd_rand random(1 + channel + 3 * number);
  std::vector<std::byte> frame(kHeadBytes +
                               random() % (number % 4 ? 99 : kFrameBytes - kHeadBytes));
  for (std::byte& byte : frame) byte = static_cast<std::byte>(random());
  return frame;
}

class StreamTest : public ::testing::Test {
 protected:
  // The sockets hold so little that frames are torn at every place.
  void SetUp() override {
    std::array<int, 2> ends = {};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    const int bytes = 3001;
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes));
    sender_.Open(Descriptor(ends[0]));
    receiver_.Open(Descriptor(ends[1]));
  }

  bool TrySend(Channel channel, std::span<const std::byte> frame, size_t reserved) {
    std::byte* memory = sender_.Reserve(channel);
    if (memory == nullptr) return false;
    std::ranges::copy(frame.first(reserved), memory);
    sender_.Send(channel, static_cast<int64_t>(reserved), frame.subspan(reserved));
    return true;
  }

  // `to` is kept from one attempt to the next.
  bool TryReceive(Channel channel, bool directly, std::vector<std::byte>& to) {
    Frame* frame = receiver_.Oldest(channel);
    if (frame == nullptr || frame->arrived < (directly ? kHeadBytes : frame->bytes())) return false;
    to.resize(frame->bytes());
    std::copy_n(frame->data(), directly ? kHeadBytes : to.size(), to.data());
    if (directly && !receiver_.ReceiveInto(channel, kHeadBytes, to.data() + kHeadBytes))
      return false;
    receiver_.Release(channel);
    return true;
  }

  void Pump() {
    for (Stream* stream : {&sender_, &receiver_}) {
      stream->Flush();
      stream->Read();
    }
  }

  FramePool pool_{kFrameBytes};
  Stream sender_{pool_};
  Stream receiver_{pool_};
};

TEST_F(StreamTest, FramesArriveWholeAndInOrderHoweverTheyAreMoved) {
  std::mt19937 random(2);
  constexpr int kFrames = 300;  // The counts wrap around.
  std::array<int, 2> sent = {}, received = {};
  std::array<std::vector<std::byte>, 2> memory;
  for (int turn = 0; std::min(received[0], received[1]) < kFrames; ++turn) {
    ASSERT_LT(turn, 1'000'000);
    const int i = static_cast<int>(random() % 2);
    const auto channel = static_cast<Channel>(i);
    if (random() % 3 == 0) Pump();
    if (random() % 3 == 0 && sender_.Reserve(channel) != nullptr) {
      const std::vector<std::byte> frame = FrameNumber(i, sent[i]++);
      ASSERT_TRUE(TrySend(channel, frame, random() % 2 ? kHeadBytes : frame.size()));
    }
    if (TryReceive(channel, received[i] % 3 != 0, memory[i])) {
      ASSERT_TRUE(memory[i] == FrameNumber(i, received[i]++));
    }
  }
}

TEST_F(StreamTest, AFullChannelHoldsUpNoOther) {
  std::vector<std::byte> frame(kFrameBytes);
  int sent = 0;
  while (TrySend(Channel::kMessages, frame, kHeadBytes)) ++sent;
  EXPECT_EQ(sent, Stream::kWindow);
  ASSERT_TRUE(TrySend(Channel::kCollectives, frame, kHeadBytes));
  for (int turn = 0; turn < 1000; ++turn) Pump();
  EXPECT_TRUE(TryReceive(Channel::kCollectives, false, frame));
  EXPECT_EQ(sender_.Reserve(Channel::kMessages), nullptr);
}

TEST_F(StreamTest, AFrameThatIsTooLongBreaksTheStream) {
  const Envelope envelope = {.bytes = kFrameBytes + 1, .kind = 0};
  send(sender_.socket(), &envelope, sizeof(envelope), 0);
  Pump();
  EXPECT_TRUE(FailsWith(receiver_.ending(), {"malformed"}));
  EXPECT_EQ(receiver_.Oldest(Channel::kCollectives), nullptr);
}

}  // namespace
}  // namespace xla_like::tcp
