// Where every rank's result is in shared memory, pieces go straight there. Otherwise they travel in
// chunks, each an all-to-all that is pending while the next ones are computed.

#include "xla_like/runtime/fused_thunk.h"

#include <algorithm>
#include <array>
#include <vector>

#include "xla_like/core/peer_memory.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/fused_lowering.h"
#include "xla_like/runtime/rank_context.h"

namespace xla_like::runtime {
namespace {

// How much a rank writes before it looks for a failure again.
constexpr int64_t kBytesBetweenChecks = 16 << 20;
constexpr int64_t kNoLocation = -1;

// A step's memory, as a kernel sees it.
class StageArguments {
 public:
  explicit StageArguments(const ThunkSite& site) : workers_(site.rank.workers.get()) {
    for (ValueId id : site.step.reads) addresses_.push_back(site.AddressOf(id));
    addresses_.push_back(site.AddressOf(site.step.writes[0]));
    addresses_.push_back(site.AddressOf(site.step.scratch[0]));
    pointers_.resize(addresses_.size());
  }

  KernelArguments Bind() {
    std::ranges::transform(addresses_, pointers_.begin(), &Address::data);
    return {pointers_.data(), &pointers_[pointers_.size() - 2], pointers_.back(), workers_};
  }

 private:
  Workers* const workers_;
  std::vector<Address> addresses_;
  std::vector<std::byte*> pointers_;
};

class LocalStageThunk final : public Thunk {
 public:
  LocalStageThunk(const ThunkSite& site, const FusedStage& stage)
      : stage_(stage), arguments_(site) {}

  Future Execute() override {
    stage_.Run(arguments_.Bind());
    return {};
  }

 private:
  const FusedStage& stage_;
  StageArguments arguments_;
};

Communicator& CommunicatorOf(const RankContext& rank, const Communication& communication) {
  const Grouping& grouping = rank.plan.groupings[communication.grouping];
  return *rank.communicators[grouping.members[rank.device.value()].clique];
}

class ExchangeThunk final : public Thunk {
 public:
  ExchangeThunk(const ThunkSite& site, const FusedAction& action)
      : recorder_(site.rank.recorder),
        stage_(*action.stage),
        outline_(stage_.outline()),
        communicator_(CommunicatorOf(site.rank, *action.communication)),
        rank_(communicator_.rank().value()),
        num_ranks_(communicator_.num_ranks()),
        type_(action.communication->type),
        options_{.label = &action.communication->label},
        whole_{OperationKind::kAllToAll, type_, action.communication->sends[0].pattern},
        control_options_{.label = options_.label, .stands_for = &whole_},
        chunking_(outline_, num_ranks_),
        result_(site.AddressOf(site.step.writes[0])),
        messages_(site.AddressOf(site.step.scratch[1])),
        exchange_step_{.instruction = outline_.all_to_all},
        arguments_(site),
        destinations_(num_ranks_),
        locations_(num_ranks_),
        sends_(num_ranks_),
        recvs_(num_ranks_) {}

  Future Execute() override {
    bound_ = arguments_.Bind();
    PeerMemory* const peers = communicator_.peer_memory();
    if (peers == nullptr) return Settle(SendChunks());
    const BufferView result(result_.data(), outline_.result_bytes, result_.pointer().kind);
    location_ = peers->Open(result).value_or(kNoLocation);
    absl::Status status = Settle(Exchange(*peers));
    status.Update(peers->Close());
    return status;
  }

 private:
  using Pieces = FusedStage::Pieces;

  // After this, nothing of the step is pending, and no peer writes to its memory.
  absl::Status Settle(const absl::Status& status) {
    if (!status.ok()) communicator_.Abort(status);
    (void)AwaitAll(in_flight_);
    in_flight_ = {};
    return status;
  }

  // Profiles show this time under the all-to-all, and the rest under the fusion.
  template <typename Body>
  absl::Status Communicating(const Body& body) {
    if (!recorder_) return body();
    const Recorder::Span span = recorder_->Begin();
    absl::Status status = body();
    recorder_->End(span, Recorder::Activity::kWait, &exchange_step_);
    return status;
  }

  absl::Status Exchange(PeerMemory& peers) {
    XL_RETURN_IF_ERROR(Communicating([&] {
      return communicator_
          .AllGather(BufferView(&location_, sizeof(location_)), BufferView::Of(locations_),
                     ElementType::kS64, control_options_)
          .Await();
    }));
    return std::ranges::count(locations_, kNoLocation) == 0 ? WriteToPeers(peers) : SendChunks();
  }

  absl::Status WriteToPeers(PeerMemory& peers) {
    for (int peer = 0; peer < num_ranks_; ++peer) {
      destinations_[peer] = {result_.data()};
      if (peer == rank_) continue;
      XL_ASSIGN_OR_RETURN(destinations_[peer].data,
                          peers.Map(peer, locations_[peer], outline_.result_bytes));
    }
    const int64_t batch =
        std::max<int64_t>(kBytesBetweenChecks / (num_ranks_ * outline_.share_bytes), 1);
    for (int64_t begin = 0; begin < outline_.pieces; begin += batch) {
      const Pieces pieces{begin, std::min(begin + batch, outline_.pieces)};
      XL_RETURN_IF_ERROR(
          peers.Write([&] { stage_.Scatter(bound_, rank_, pieces, destinations_); }));
    }
    return Communicating([&] { return communicator_.Barrier(control_options_).Await(); });
  }

  absl::Status SendChunks() {
    int64_t received = 0;
    for (int64_t sent = 0; received < chunking_.chunks;) {
      const bool can_send = sent < std::min(chunking_.chunks, received + chunking_.in_flight);
      if (can_send) Send(sent++);
      const Future& oldest = FutureOf(received);
      XL_RETURN_IF_ERROR(Communicating(
          [&] { return !can_send || oldest.IsReady() ? oldest.Await() : absl::OkStatus(); }));
      if (!oldest.resolved()) continue;
      XL_RETURN_IF_ERROR(oldest.Await());
      Unpack(received++);
    }
    return absl::OkStatus();
  }

  Pieces PiecesOf(int64_t chunk) const {
    const int64_t begin = chunk * chunking_.pieces_per_chunk;
    return {begin, std::min(begin + chunking_.pieces_per_chunk, outline_.pieces)};
  }

  Future& FutureOf(int64_t chunk) { return in_flight_[chunk % chunking_.in_flight]; }

  BufferView Message(int64_t chunk, int peer, bool incoming) const {
    const int64_t slot = (chunk % chunking_.in_flight * 2 + (incoming ? 1 : 0)) * num_ranks_ + peer;
    const auto [begin, end] = PiecesOf(chunk);
    return {messages_.data() + slot * chunking_.message_bytes, (end - begin) * outline_.share_bytes,
            messages_.pointer().kind};
  }

  // A rank's own share goes straight to its result, so its block stays where it is.
  void Send(int64_t chunk) {
    for (int peer = 0; peer < num_ranks_; ++peer) {
      sends_[peer] = Message(chunk, peer, false);
      recvs_[peer] = Message(chunk, peer, peer != rank_);
      destinations_[peer] = {sends_[peer].data(), true};
    }
    destinations_[rank_] = {result_.data()};
    stage_.Scatter(bound_, rank_, PiecesOf(chunk), destinations_);
    (void)Communicating([&] {
      FutureOf(chunk) = communicator_.AllToAll(sends_, recvs_, type_, options_);
      return absl::OkStatus();
    });
  }

  void Unpack(int64_t chunk) {
    for (int peer = 0; peer < num_ranks_; ++peer) {
      if (peer == rank_) continue;
      stage_.Unpack(bound_, peer, PiecesOf(chunk), Message(chunk, peer, true).data());
    }
  }

  std::optional<Recorder>& recorder_;
  const FusedStage& stage_;
  const FusedStage::Outline& outline_;
  Communicator& communicator_;
  const int rank_, num_ranks_;
  const ElementType type_;
  const CallOptions options_;
  // The steps that open and close the exchange bear its name in errors.
  const Operation whole_;
  const CallOptions control_options_;
  const Chunking chunking_;
  const Address result_, messages_;
  const Step exchange_step_;

  StageArguments arguments_;
  KernelArguments bound_ = {};
  std::vector<FusedStage::Destination> destinations_;
  int64_t location_ = kNoLocation;
  std::vector<int64_t> locations_;
  std::vector<BufferView> sends_, recvs_;
  std::array<Future, Chunking::kMaxInFlight> in_flight_;
};

}  // namespace

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const FusedAction& action) {
  if (action.communication == nullptr)
    return std::make_unique<LocalStageThunk>(site, *action.stage);
  return std::make_unique<ExchangeThunk>(site, action);
}

}  // namespace xla_like::runtime
