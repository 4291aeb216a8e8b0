#include "xla_like/backends/cpu/collectives/cpu_communicator.h"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include "xla_like/backends/cpu/collectives/flight/report.h"
#include "xla_like/backends/cpu/collectives/flight/watchdog.h"
#include "xla_like/backends/cpu/collectives/progress_engine.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

class CpuCommunicator final : public Communicator {
 public:
  CpuCommunicator(const CliqueKey& clique, RankId rank, std::unique_ptr<Transport> transport,
                  const CollectivesOptions& options, std::shared_ptr<flight::Watchdog> watchdog)
      : Communicator(clique, rank),
        peer_memory_(transport->peer_memory()),
        watchdog_(std::move(watchdog)),
        engine_(std::make_shared<ProgressEngine>(clique, rank.value(), std::move(transport),
                                                 options.timeout, watchdog_->IssuersOf(device()))) {
    watchdog_->Add(*engine_, clique, rank, options);
  }

  absl::Status StartProgressThread() {
    try {
      progress_thread_ = std::thread([engine = engine_] { engine->RunProgressThread(); });
      return absl::OkStatus();
    } catch (const std::system_error& error) {
      absl::Status status = absl::ResourceExhaustedError(
          absl::StrCat("cannot start a progress thread for ", clique().DescribeRank(rank().value()),
                       ": ", error.what()));
      Abort(status);
      return status;
    }
  }

  ~CpuCommunicator() override {
    watchdog_->Remove(device(), *engine_);
    engine_->Close();
    // A callback on the progress thread may drop the last reference to its communicator.
    if (progress_thread_.get_id() == std::this_thread::get_id()) {
      progress_thread_.detach();
    } else if (progress_thread_.joinable()) {
      progress_thread_.join();
    }
  }

  void Abort(const absl::Status& reason) override {
    // A callback of a failed future may destroy this communicator.
    const std::shared_ptr<ProgressEngine> engine = engine_;
    engine->Abort(reason.ok() ? absl::AbortedError("aborted") : reason);
  }

  absl::Status HealthCheck() override { return std::shared_ptr(engine_)->HealthCheck(); }

  std::vector<Liveness> RollCall() override { return watchdog_->RollCall(device(), *engine_); }

  std::string FlightReport() override {
    return flight::Report(watchdog_->CollectLogs(/*peers=*/true));
  }

  PeerMemory* peer_memory() override { return peer_memory_; }

  void NoteTurns(const WhoseTurn& whose_turn) override { engine_->NoteTurns(whose_turn); }

 private:
  DeviceId device() const { return clique().devices()[rank().value()]; }

  Future Start(const Operation& operation, const CallOptions& options) override {
    const auto on_device = [](const BufferView& view) {
      return view.kind() == MemoryKind::kDevice;
    };
    if (on_device(operation.send) || on_device(operation.recv) ||
        std::any_of(operation.sends.begin(), operation.sends.end(), on_device) ||
        std::any_of(operation.recvs.begin(), operation.recvs.end(), on_device)) [[unlikely]] {
      const absl::Status error = InvalidArgument("a CPU backend cannot use device memory");
      Abort(error);
      return error;
    }
    return engine_->Issue(operation, options);
  }

  PeerMemory* const peer_memory_;
  const std::shared_ptr<flight::Watchdog> watchdog_;
  std::shared_ptr<ProgressEngine> engine_;
  std::thread progress_thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Communicator>> MakeCpuCommunicator(
    const CliqueKey& clique, RankId rank, std::unique_ptr<Transport> transport,
    const CollectivesOptions& options) {
  const auto watchdog = flight::Watchdog::Of(options.store);
  if (!watchdog.ok()) {
    transport->Fail(watchdog.status());
    return watchdog.status();
  }
  auto communicator =
      std::make_unique<CpuCommunicator>(clique, rank, std::move(transport), options, *watchdog);
  XL_RETURN_IF_ERROR(communicator->StartProgressThread());
  return communicator;
}

}  // namespace xla_like
