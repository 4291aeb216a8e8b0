// A send or receive reaches NCCL only once both sides can start, because a kernel that waits
// for its peer holds up much else on the GPU.

#include "xla_like/backends/gpu/nccl/flight.h"
#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

class TransferFlight final : public Flight {
 public:
  TransferFlight(Connection& connection, const Operation& operation, const CallOptions& options,
                 Handle earlier_work)
      : connection_(connection),
        resources_(*connection.resources),
        sends_(operation.kind == OperationKind::kSend),
        peer_(operation.peer),
        view_(sends_ ? operation.send : operation.recv),
        label_(options.label != nullptr ? *options.label : Label()),
        timeout_(options.timeout),
        earlier_work_(std::move(earlier_work)) {
    agreement_ = connection.host->Issue({.kind = operation.kind, .peer = operation.peer},
                                        StandingFor(operation, options));
  }

  absl::StatusOr<bool> Advance() override {
    for (; stage_ != nullptr; stage_ = next_stage_) XL_RETURN_UNLESS_TRUE((this->*stage_)());
    return true;
  }

  bool OccupiesGpu() override {
    return staging_ && resources_.gpu().driver().cuStreamQuery(stream()) == Driver::kNotReady;
  }

 private:
  using Stage = absl::StatusOr<bool> (TransferFlight::*)();

  bool Then(Stage stage) { return next_stage_ = stage, true; }
  void* stream() const { return channel_->stream.get(); }
  bool to_itself() const { return peer_ == connection_.rank(); }

  absl::StatusOr<bool> Meet() {
    XL_RETURN_UNLESS_TRUE(HasSucceeded(agreement_));
    if (view_.bytes() == 0) return Then(nullptr);
    XL_RETURN_UNLESS_TRUE(resources_.HasHappened(earlier_work_));
    const int rank = connection_.rank();
    channel_ = &connection_.channels[sends_ ? std::pair(rank, peer_) : std::pair(peer_, rank)];
    if (channel_->stream == nullptr) {
      XL_ASSIGN_OR_RETURN(channel_->stream, resources_.gpu().CreateStream(/*urgent=*/true));
    }
    if (!to_itself()) return Then(&TransferFlight::SayReady);
    if (!sends_) return Then(&TransferFlight::TakeOffer);
    channel_->offered = view_;
    return Then(&TransferFlight::AwaitTaker);
  }

  CallOptions HandshakeOptions() const { return {.timeout = timeout_, .label = &label_}; }

  absl::StatusOr<bool> SayReady() {
    if (!sends_ && channel_->nccl == nullptr) {
      XL_ASSIGN_OR_RETURN(word_.id, CreateNcclId(resources_));
    }
    said_ = connection_.handshakes->Send({&word_, sizeof(word_)}, ElementType::kU8, RankId(peer_),
                                         HandshakeOptions());
    return Then(&TransferFlight::HearReady);
  }

  absl::StatusOr<bool> HearReady() {
    XL_ASSIGN_OR_RETURN(const std::optional<NcclId> id,
                        connection_.ready_words[peer_].Take(!sends_, *connection_.handshakes,
                                                            RankId(peer_), HandshakeOptions()));
    if (!id.has_value()) return false;
    if (channel_->nccl == nullptr) {
      channel_->nccl = std::make_unique<NcclHandle>(connection_.resources);
      XL_RETURN_IF_ERROR(
          channel_->nccl->StartConnecting(sends_ ? *id : word_.id, sends_ ? 0 : 1, 2));
    }
    return Then(&TransferFlight::Launch);
  }

  absl::StatusOr<bool> Launch() {
    XL_RETURN_UNLESS_TRUE(HasSucceeded(said_));
    XL_RETURN_UNLESS_TRUE(channel_->nccl->IsIdle());
    Staging& staging = staging_.emplace(resources_, channel_->workspace, stream());
    XL_ASSIGN_OR_RETURN(std::byte * data, sends_ ? staging.Input(view_) : staging.Output(view_));
    const NcclHandle::Piece piece[] = {{sends_ ? 1 : 0, data, view_.bytes()}};
    XL_RETURN_IF_ERROR(sends_ ? channel_->nccl->Exchange(piece, {}, stream())
                              : channel_->nccl->Exchange({}, piece, stream()));
    return Then(&TransferFlight::Unpack);
  }

  absl::StatusOr<bool> TakeOffer() {
    const std::optional<BufferView>& offered = channel_->offered;
    if (!offered.has_value()) return false;
    Staging& staging = staging_.emplace(resources_, channel_->workspace, stream());
    XL_ASSIGN_OR_RETURN(const std::byte* from, staging.Input(*offered));
    XL_ASSIGN_OR_RETURN(const std::byte* to, staging.Output(view_));
    XL_RETURN_IF_ERROR(
        resources_.copier().Copy({from, view_.bytes()}, {to, view_.bytes()}, stream()));
    return Then(&TransferFlight::Unpack);
  }

  absl::StatusOr<bool> AwaitTaker() { return !channel_->offered.has_value() && Then(nullptr); }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): an earlier stage has made `staging_`.
  absl::StatusOr<bool> Unpack() {
    if (!to_itself()) XL_RETURN_UNLESS_TRUE(channel_->nccl->IsIdle());
    XL_RETURN_IF_ERROR(staging_->Unpack());
    XL_ASSIGN_OR_RETURN(done_, resources_.RecordEvent(stream()));
    return Then(&TransferFlight::Deliver);
  }

  absl::StatusOr<bool> Deliver() {
    XL_RETURN_UNLESS_TRUE(resources_.HasHappened(done_));
    staging_->Deliver();
    channel_->offered.reset();
    return Then(nullptr);
  }
  // NOLINTEND(bugprone-unchecked-optional-access)

  Connection& connection_;
  GpuResources& resources_;
  const bool sends_;
  const int peer_;
  const BufferView view_;
  const Label label_;
  const std::optional<absl::Duration> timeout_;
  const Handle earlier_work_;

  Stage stage_ = &TransferFlight::Meet, next_stage_ = nullptr;
  PairChannel* channel_ = nullptr;
  ReadyWord word_ = {.from_sender = sends_};
  Future said_;
  std::optional<Staging> staging_;
  Handle done_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Flight>> StartTransfer(Connection& connection,
                                                      const Operation& operation,
                                                      const CallOptions& options) {
  Handle earlier_work;
  if (options.stream != nullptr) {
    XL_ASSIGN_OR_RETURN(earlier_work, connection.resources->RecordEvent(options.stream));
  }
  return std::make_unique<TransferFlight>(connection, operation, options, std::move(earlier_work));
}

}  // namespace xla_like::gpu
