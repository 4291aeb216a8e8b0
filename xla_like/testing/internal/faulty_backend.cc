#include "xla_like/testing/internal/faulty_backend.h"

#include <utility>

#include "absl/time/clock.h"
#include "xla_like/core/status.h"

namespace xla_like::test::internal {
namespace {

class FaultyCommunicator final : public Communicator {
 public:
  FaultyCommunicator(std::unique_ptr<Communicator> backend, std::shared_ptr<FaultInjector> injector)
      : Communicator(backend->clique(), backend->rank()),
        // A thread's death destroys the backend's communicator under whoever uses its memory.
        peer_memory_(injector->setting().faults.deaths.empty() ? backend->peer_memory() : nullptr),
        injector_(std::move(injector)),
        channel_(injector_->Open(std::move(backend))) {}

  ~FaultyCommunicator() override {
    injector_->Close(*channel_, absl::CancelledError(absl::StrCat(
                                    clique().DescribeRank(rank().value()), " has left")));
  }

  void Abort(const absl::Status& reason) override {
    // A callback may destroy this object meanwhile.
    std::shared_ptr(injector_)->Abort(*std::shared_ptr(channel_), reason);
  }

  absl::Status HealthCheck() override {
    XL_ASSIGN_OR_RETURN(const auto backend, injector_->BackendOf(*channel_));
    return backend->HealthCheck();
  }

  std::vector<Liveness> RollCall() override {
    const auto backend = injector_->BackendOf(*channel_);
    return backend.ok() ? (*backend)->RollCall() : std::vector(num_ranks(), Liveness::kSilent);
  }

  std::string FlightReport() override {
    const auto backend = injector_->BackendOf(*channel_);
    return backend.ok() ? (*backend)->FlightReport() : "";
  }

  PeerMemory* peer_memory() override { return peer_memory_; }

  void NoteTurns(const WhoseTurn& whose_turn) override {
    const auto backend = injector_->BackendOf(*channel_);
    if (backend.ok()) (*backend)->NoteTurns(whose_turn);
  }

 private:
  Future Start(const Operation& operation, const CallOptions& options) override {
    return injector_->Submit(*channel_, operation, options);
  }

  PeerMemory* const peer_memory_;
  const std::shared_ptr<FaultInjector> injector_;
  const std::shared_ptr<FaultInjector::Channel> channel_;
};

// Keeps a thread that has died from connecting or shrinking.
class MortalStore final : public KeyValueStore {
 public:
  MortalStore(std::shared_ptr<KeyValueStore> store, std::shared_ptr<FaultInjector> injector)
      : store_(std::move(store)), injector_(std::move(injector)) {}

  absl::Status Set(absl::string_view key, absl::string_view value) override {
    XL_RETURN_IF_ERROR(injector_->CheckAlive());
    return store_->Set(key, value);
  }
  absl::StatusOr<std::string> Get(absl::string_view key, absl::Duration timeout) override {
    XL_RETURN_IF_ERROR(injector_->CheckAlive());
    return store_->Get(key, timeout);
  }
  absl::Status OutliveFailures() override { return store_->OutliveFailures(); }

 private:
  const std::shared_ptr<KeyValueStore> store_;
  const std::shared_ptr<FaultInjector> injector_;
};

class FaultyBackend final : public Collectives {
 public:
  FaultyBackend(CollectivesOptions options, std::shared_ptr<Collectives> backend,
                std::shared_ptr<FaultInjector> injector)
      : Collectives(std::move(options)),
        backend_(std::move(backend)),
        injector_(std::move(injector)) {}

  absl::StatusOr<Buffer> Allocate(int64_t bytes) override { return backend_->Allocate(bytes); }
  absl::Status Copy(const BufferView& from, const BufferView& to) override {
    return backend_->Copy(from, to);
  }
  absl::StatusOr<CliqueId> CreateUniqueCliqueId() override {
    return backend_->CreateUniqueCliqueId();
  }

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch& watch) override {
    XL_ASSIGN_OR_RETURN(
        Communicators communicators,
        backend_->CreateCommunicators(clique, ranks, CliqueId{absl::StrCat(Label(id).hash())},
                                      watch.deadline() - absl::Now()));
    for (std::unique_ptr<Communicator>& communicator : communicators) {
      communicator = std::make_unique<FaultyCommunicator>(std::move(communicator), injector_);
    }
    // The rank may have died meanwhile, in an operation that it had begun.
    XL_RETURN_IF_ERROR(injector_->CheckAlive());
    return communicators;
  }

  const std::shared_ptr<Collectives> backend_;
  const std::shared_ptr<FaultInjector> injector_;
};

}  // namespace

std::unique_ptr<Collectives> MakeFaultyBackend(std::shared_ptr<Collectives> backend,
                                               std::shared_ptr<FaultInjector> injector) {
  CollectivesOptions options = backend->options();
  options.store = std::make_shared<MortalStore>(options.store, injector);
  return std::make_unique<FaultyBackend>(std::move(options), std::move(backend),
                                         std::move(injector));
}

}  // namespace xla_like::test::internal
