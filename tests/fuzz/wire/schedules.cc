// The frames that the operations of the network backends exchange.

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <memory>

#include "tests/fuzz/wire/parsers.h"
#include "xla_like/backends/cpu/collectives/network/network_transport.h"

namespace xla_like::fuzz {
namespace {

using network::Channel;

constexpr int kRanks = 3;
constexpr int64_t kFrameBytes = 256;
constexpr const char* kAlgorithms[] = {"", "ring", "direct"};
constexpr int kKinds = static_cast<int>(OperationKind::kRecv) + 1;

// Exactly as long as what arrived, so that the sanitizer sees a read past it.
class Frame {
 public:
  explicit Frame(absl::string_view bytes)
      : data_(static_cast<std::byte*>(operator new(bytes.size(), kAlignment))),
        size_(bytes.copy(reinterpret_cast<char*>(data_.get()), bytes.size())) {}
  std::span<std::byte> bytes() const { return {data_.get(), size_}; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(std::byte* data) const { operator delete(data, kAlignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  size_t size_;
};

struct Network {
  std::deque<Frame>& Queue(int from, int to, Channel channel) {
    return queues[{from, to, channel}];
  }

  std::map<std::tuple<int, int, Channel>, std::deque<Frame>> queues;
  std::string to_first_rank;  // As a script.
};

class QueueLink final : public network::Link {
 public:
  QueueLink(Network& network, int rank) : network_(network), rank_(rank) {}

  int64_t frame_bytes() const override { return kFrameBytes; }
  std::byte* Reserve(int peer, Channel channel) override {
    return reserved_.try_emplace({peer, channel}, std::string(kFrameBytes, '\0'))
        .first->second.bytes()
        .data();
  }
  void Send(int peer, Channel channel, int64_t bytes) override {
    const absl::string_view frame(reinterpret_cast<char*>(Reserve(peer, channel)), bytes);
    network_.Queue(rank_, peer, channel).emplace_back(frame);
    if (peer != 0 || rank_ == 0) return;
    network_.to_first_rank +=
        std::string{static_cast<char>(rank_ - 1), static_cast<char>(channel)} +
        Script::Piece(frame);
  }
  std::span<const std::byte> Peek(int peer, Channel channel) override {
    const std::deque<Frame>& queue = network_.Queue(peer, rank_, channel);
    return queue.empty() ? std::span<std::byte>() : queue.front().bytes();
  }
  void Release(int peer, Channel channel) override {
    network_.Queue(peer, rank_, channel).pop_front();
  }

  bool HasLeft(int /*peer*/) const override { return false; }
  absl::Status failure() const override { return absl::OkStatus(); }
  void Fail(const absl::Status& /*error*/) override {}
  WaitPolicy wait_policy() const override { return {}; }
  uint32_t TakeSleepTicket() override { return 0; }
  void Sleep(uint32_t /*ticket*/, std::chrono::nanoseconds /*limit*/) override {}
  void ReturnSleepTicket() override {}
  void Wake() override {}

 private:
  Network& network_;
  const int rank_;
  std::map<std::pair<int, Channel>, Frame> reserved_;
};

// One rank's part in an operation that is rooted at rank 1, or goes round the ring.
class Rank {
 public:
  Rank(Network& network, int rank, int kind, const char* algorithm)
      : transport_(network::MakeNetworkTransport(
            CliqueKey::FirstDevices(kRanks), RankId(rank),
            Required(schedules::AlgorithmSelector::Create(algorithm, false)),
            std::make_unique<QueueLink>(network, rank))),
        next_((rank + kRanks - 1) % kRanks),
        output_offsets_(kRanks, rank * 2) {
    operation_ = {static_cast<OperationKind>(kind), ElementType::kS32};
    SetOperands(rank);
    Require(Validate(operation_, rank, kRanks));
    signature_ = Signature::Of(operation_, kRanks, 0, Label("sample"));
    progress_ = transport_->Begin(lane_, operation_, signature_);
  }

  Progress Advance() {
    if (progress_ == Progress::kFinished || progress_ == Progress::kFailed) return progress_;
    progress_ = transport_->Advance(lane_);
    return progress_ == Progress::kBlocked && !transport_->CheckPeers().ok() ? Progress::kFailed
                                                                             : progress_;
  }

 private:
  void SetOperands(int rank) {
    using enum OperationKind;
    OperationKind& kind = operation_.kind;
    if (kind == kAllGather) input_.resize(input_.size() / kRanks);
    if (kind == kReduceScatter) output_.resize(output_.size() / kRanks);
    if (IsPointToPoint(kind) && rank != 0) kind = kind == kSend ? kRecv : kSend;
    if (kind != kBarrier && kind != kRecv) operation_.send = BufferView::Of(input_);
    if (kind != kBarrier && kind != kSend) operation_.recv = BufferView::Of(output_);
    if (IsRooted(kind)) operation_.peer = kind == kReduce ? 0 : 1;
    if (kind == kPermute) operation_.peer = (rank + 1) % kRanks;
    if (kind == kPermute) operation_.targets = {&next_, 1};
    if (kind == kRaggedAllToAll) {
      operation_.ragged = {2, kOffsets, kSizes, output_offsets_, kSizes};
    }
    if (IsPointToPoint(kind)) {
      operation_.peer = rank == 0 ? 1 : 0;
      lane_ = kind == kSend ? SendLane(operation_.peer) : RecvLane(operation_.peer);
    }
  }

  static constexpr std::array<int64_t, kRanks> kOffsets = {0, 2, 4}, kSizes = {2, 2, 2};

  const std::unique_ptr<Transport> transport_;
  const RankId next_;
  const std::vector<int64_t> output_offsets_;
  std::vector<int32_t> input_ = std::vector<int32_t>(36, 1), output_ = input_;
  Operation operation_;
  Signature signature_;
  int lane_ = kCollectiveLane;
  Progress progress_;
};

// The operation and the algorithm, and then the frames that reach rank 0, each with its sender and
// its channel.
bool Run(absl::string_view input) {
  Script script(input);
  const int kind = script.Byte() % kKinds;
  const char* algorithm = kAlgorithms[script.Byte() % std::size(kAlgorithms)];
  Network network;
  while (!script.done()) {
    const int sender = 1 + script.Byte() % (kRanks - 1);
    const auto channel = static_cast<Channel>(script.Byte() % network::kNumChannels);
    // The links below refuse a frame that is empty or too long.
    const absl::string_view frame = script.Piece().substr(0, kFrameBytes);
    if (!frame.empty()) network.Queue(sender, 0, channel).emplace_back(frame);
  }
  Rank rank(network, 0, kind, algorithm);
  Progress progress = Progress::kAdvanced;
  while (progress == Progress::kAdvanced) progress = rank.Advance();
  return progress == Progress::kFinished;
}

Strings Seeds() {
  Strings seeds;
  for (int kind = 0; kind < kKinds; ++kind) {
    for (size_t algorithm = 0; algorithm < std::size(kAlgorithms); ++algorithm) {
      Network network;
      std::deque<Rank> ranks;
      for (int rank = 0; rank < kRanks; ++rank) {
        ranks.emplace_back(network, rank, kind, kAlgorithms[algorithm]);
      }
      for (int turn = 0; turn < 20 * kRanks; ++turn) ranks[turn % kRanks].Advance();
      seeds.push_back(std::string{static_cast<char>(kind), static_cast<char>(algorithm)} +
                      network.to_first_rank);
    }
  }
  return seeds;
}

}  // namespace

WireParser ScheduleFrames() { return {Run, Seeds}; }

}  // namespace xla_like::fuzz
