#include "xla_like/cli/task.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "absl/time/clock.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/coordinator.h"
#include "xla_like/runtime/distributed/coordinator_client.h"

namespace xla_like {
namespace {

// How long task 0 keeps the coordinator up for the others to learn of a failure.
constexpr absl::Duration kTimeToSpreadFailure = absl::Seconds(1);
constexpr absl::Duration kTimeToEndEarlierJob = absl::Seconds(3);

absl::Status SendPort(const Pipe& pipe, int port, int num_readers) {
  const std::vector<int> copies(num_readers, port);
  return pipe.writer.Write(
      {reinterpret_cast<const char*>(copies.data()), copies.size() * sizeof(port)});
}

absl::StatusOr<int> ReceivePort(const Pipe& pipe) {
  int port = 0;
  if (TEMP_FAILURE_RETRY(read(pipe.reader.descriptor(), &port, sizeof(port))) != sizeof(port)) {
    return ErrnoError("cannot learn the coordinator's port");
  }
  return port;
}

class Task {
 public:
  Task(const LaunchOptions& options, const TaskPlan& plan, const RankFunction& function,
       Reporter& reporter)
      : options_(options),
        plan_(plan),
        function_(function),
        reporter_(reporter),
        results_(plan.ranks.count) {}

  void Run() {
    absl::Status status = Connect();
    if (status.ok()) RunRanks();
    if (status.ok() && !failed_ && options_.joins_job()) status = Depart();
    if (!status.ok()) Fail(kWholeTask, status);
    if (failed_) return;
    for (int i = 0; i < plan_.ranks.count; ++i) {
      reporter_.Report(plan_.ranks.first + i, results_[i]);
    }
  }

 private:
  absl::Status Connect() {
    CollectivesOptions backend = {.timeout = options_.timeout,
                                  .algorithm = options_.algorithm,
                                  .reproducible = options_.reproducible,
                                  .location = options_.location};
    if (plan_.job.has_value()) {
      XL_RETURN_IF_ERROR(Join(*plan_.job));
      backend.store = client_;
      backend.address = client_->local_address();
      backend.token = plan_.job->token;
    }
    XL_ASSIGN_OR_RETURN(collectives_, CreateCollectives(options_.BackendName(), backend));
    return absl::OkStatus();
  }

  absl::Status Join(JobOptions job) {
    if (plan_.id == 0) {
      XL_ASSIGN_OR_RETURN(coordinator_, Coordinator::Start(job));
      job.address = coordinator_->address();
      if (plan_.port_pipe != nullptr) {
        XL_RETURN_IF_ERROR(SendPort(*plan_.port_pipe, coordinator_->port(), job.num_tasks - 1));
      }
    } else if (plan_.port_pipe != nullptr) {
      XL_ASSIGN_OR_RETURN(const int port, ReceivePort(*plan_.port_pipe));
      job.address = absl::StrCat(job.address.substr(0, job.address.rfind(':') + 1), port);
    }
    absl::StatusOr<std::shared_ptr<CoordinatorClient>> client =
        CoordinatorClient::Join(job, plan_.id);
    for (const absl::Time end = absl::Now() + kTimeToEndEarlierJob;
         !client.ok() && options_.follows_earlier_job && absl::Now() < end;) {
      absl::SleepFor(absl::Milliseconds(10));
      client = CoordinatorClient::Join(job, plan_.id);
    }
    XL_ASSIGN_OR_RETURN(client_, std::move(client));
    if (!options_.joins_job()) return absl::OkStatus();
    // The ranks may be computing, and would not notice for a long time.
    client_->OnFailure([this](const absl::Status& error) {
      ReportFailure(kWholeTask, absl::AbortedError(error.message()));
    });
    return absl::OkStatus();
  }

  void RunRanks() {
    std::vector<std::jthread> threads;
    for (int i = 1; i < plan_.ranks.count; ++i) {
      try {
        threads.emplace_back([this, i] { RunRank(i); });
      } catch (const std::system_error& error) {
        return Fail(plan_.ranks.first + i, absl::ResourceExhaustedError(absl::StrCat(
                                               "cannot start a thread: ", error.what())));
      }
    }
    RunRank(0);
  }

  void RunRank(int index) {
    const int rank = plan_.ranks.first + index;
    const std::span<const int> share = ShareOfRank(plan_.cpus, rank, plan_.num_ranks);
    BindThisThread(share);
    try {
      results_[index] =
          function_({rank, plan_.num_ranks, std::max<int>(share.size(), 1), collectives_});
    } catch (const std::bad_alloc&) {
      results_[index] = absl::ResourceExhaustedError("out of memory");
    }
    if (!results_[index].ok()) Fail(rank, results_[index].status());
  }

  // No task of a joined job reports success unless all of them have finished.
  absl::Status Depart() {
    XL_RETURN_IF_ERROR(client_->Barrier("finished", options_.timeout));
    client_->Leave();
    return coordinator_ ? coordinator_->AwaitDepartures(options_.timeout) : absl::OkStatus();
  }

  void Fail(int subject, const absl::Status& error) {
    failed_ = true;
    if (options_.joins_job() && client_ != nullptr) client_->ReportError(error);
    ReportFailure(subject, error);
  }

  // The parent answers by killing this process.
  void ReportFailure(int subject, const absl::Status& error) {
    if (options_.joins_job() && coordinator_ != nullptr) {
      coordinator_->AwaitDepartures(kTimeToSpreadFailure).IgnoreError();
    }
    reporter_.Report(subject, error);
  }

  const LaunchOptions& options_;
  const TaskPlan& plan_;
  const RankFunction& function_;
  Reporter& reporter_;
  std::unique_ptr<Coordinator> coordinator_;
  std::shared_ptr<CoordinatorClient> client_;
  std::shared_ptr<Collectives> collectives_;
  std::vector<absl::StatusOr<std::string>> results_;
  std::atomic<bool> failed_ = false;
};

}  // namespace

void RunTask(const LaunchOptions& options, const TaskPlan& plan, const RankFunction& function,
             Reporter& reporter) {
  // It lasts until the process is killed: slower peers may still need its coordinator or memory.
  static std::optional<Task> task;
  task.emplace(options, plan, function, reporter).Run();
}

}  // namespace xla_like
