// The frames of the tcp and gloo backends, below the schedules.

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "tests/fuzz/wire/parsers.h"
#include "xla_like/backends/cpu/collectives/gloo/frame_slots.h"
#include "xla_like/backends/cpu/collectives/tcp/stream.h"

namespace xla_like::fuzz {
namespace {

using network::Channel;
using network::FrameSlots;

constexpr int64_t kFrameBytes = 512;
constexpr Channel kChannels[] = {Channel::kCollectives, Channel::kMessages, Channel::kNotices};

// Each message in turn, on each channel in turn.
template <typename Sender>
void SendSamples(Sender& sender, std::initializer_list<int> sizes) {
  int count = 0;
  for (const int size : sizes) {
    const Channel channel = kChannels[count++ % std::size(kChannels)];
    std::memset(sender.Reserve(channel), count, size);
    sender.Send(channel, size);
  }
}

struct ConnectedStream {
  ConnectedStream() {
    int ends[2];
    Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "no socket pair");
    stream.Open(Descriptor(ends[0]));
    other_end = Descriptor(ends[1]);
  }

  tcp::FramePool pool{kFrameBytes};
  tcp::Stream stream{pool};
  Descriptor other_end;
};

void TakeFrames(tcp::Stream& stream, Channel channel, bool directly) {
  std::array<std::byte, kFrameBytes> message;
  while (tcp::Frame* frame = stream.Oldest(channel)) {
    Require(frame->arrived <= frame->bytes() && frame->bytes() <= kFrameBytes, "a frame overflows");
    if (directly ? !stream.ReceiveInto(channel, 0, message.data())
                 : frame->arrived < frame->bytes())
      return;
    stream.Release(channel);
  }
}

// A byte that says what the receiver does, and a piece of the stream, over and over.
bool RunTcpStream(absl::string_view input) {
  ConnectedStream connected;
  tcp::Stream& stream = connected.stream;
  for (Script script(input); !script.done() && stream.open();) {
    const uint8_t actions = script.Byte();
    const absl::string_view piece = script.Piece();
    send(connected.other_end.get(), piece.data(), piece.size(), MSG_NOSIGNAL);
    while (stream.Read() && (actions & 1) != 0) continue;
    for (const Channel channel : kChannels) {
      if ((actions & 2) != 0) TakeFrames(stream, channel, (actions & 4) != 0);
      if ((actions & 8) != 0 && stream.Reserve(channel) != nullptr) stream.Send(channel, 1);
    }
    while (tcp::Frame* frame = stream.TakeControl()) {
      Require(frame->bytes() > 0 && frame->arrived == frame->bytes(), "a control is not whole");
      connected.pool.GiveBack(frame);
    }
  }
  return stream.state() != tcp::Stream::State::kBroken;
}

Strings TcpStreamSeeds() {
  ConnectedStream sender;
  SendSamples(sender.stream, {1, 300, 20, 8, 8, 8, 2, 2, 2, 1});
  sender.stream.SendControl(tcp::Envelope::kFailure, "\x0eit failed");
  sender.stream.SendReport();
  sender.stream.SendFarewell();
  std::string bytes(4096, '\0');
  bytes.resize(read(sender.other_end.get(), bytes.data(), bytes.size()));
  Strings seeds;
  for (const size_t length : {37, 150, 1000}) {
    std::string& seed = seeds.emplace_back();
    for (size_t begin = 0; begin < bytes.size(); begin += length) {
      seed += static_cast<char>(begin + 15) + Script::Piece(bytes.substr(begin, length));
    }
  }
  return seeds;
}

struct Slots {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  explicit Slots(const FrameSlots::Put& put)
      : slots(kFrameBytes, outgoing[0].bytes.data(), incoming[0].bytes.data(), put) {}

  const size_t bytes = FrameSlots::MemoryBytes(kFrameBytes);
  std::vector<Line> outgoing = std::vector<Line>(bytes / sizeof(Line));
  std::vector<Line> incoming = outgoing;
  FrameSlots slots;
};

// A byte that says what the receiver does, a cache line, and what is put there, over and over.
bool RunGlooFrames(absl::string_view input) {
  Slots receiver([&](int64_t offset, int64_t bytes) {
    Require(offset >= 0 && offset + bytes <= receiver.bytes, "a put is outside the slots");
  });
  for (Script script(input); !script.done();) {
    const uint8_t actions = script.Byte();
    const size_t line = script.Number() % receiver.incoming.size();
    // Gloo refuses a put that passes the end.
    script.Piece().copy(reinterpret_cast<char*>(&receiver.incoming[line]),
                        receiver.bytes - line * sizeof(Slots::Line));
    if (!receiver.slots.Accept()) return false;
    for (const Channel channel : kChannels) {
      const std::span<const std::byte> frame = receiver.slots.Peek(channel);
      Require(frame.size() <= kFrameBytes, "a frame overflows");
      if ((actions & 1) != 0 && !frame.empty()) receiver.slots.Release(channel);
      if ((actions & 2) != 0 && receiver.slots.Reserve(channel)) receiver.slots.Send(channel, 8);
    }
  }
  return true;
}

Strings GlooFramesSeeds() {
  std::string seed;
  Slots sender([&](int64_t offset, int64_t bytes) {
    seed += static_cast<char>(seed.size()) + Script::Number(offset / sizeof(Slots::Line)) +
            Script::Piece({reinterpret_cast<char*>(sender.outgoing.data()) + offset,
                           static_cast<size_t>(bytes)});
  });
  sender.slots.SendControl("hello");
  SendSamples(sender.slots, {1, 100, 20, 8, 8, 8, 2, 2, 2, 1, 1, 1});
  return {seed};
}

}  // namespace

WireParser TcpStream() { return {RunTcpStream, TcpStreamSeeds}; }
WireParser GlooFrames() { return {RunGlooFrames, GlooFramesSeeds}; }

}  // namespace xla_like::fuzz
