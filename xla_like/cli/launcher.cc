#include "xla_like/cli/launcher.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "xla_like/cli/child_processes.h"
#include "xla_like/cli/task.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

// A rank's failure reaches its peers first, so their errors may arrive before its own.
constexpr absl::Duration kWaitForRootCause = absl::Milliseconds(250);

// Gathers what the tasks report, and picks the failure that explains the others.
class Outcomes {
 public:
  Outcomes(RankRange ranks, int num_ranks)
      : ranks_(ranks), num_ranks_(num_ranks), results_(ranks.count), heard_(ranks.count) {}

  void Add(const TaskPlan& task, ChildProcesses::Event event) {
    const int subject = event.subject.value_or(kWholeTask);
    const bool of_one_rank = subject != kWholeTask;
    const RankRange ranks = of_one_rank ? RankRange{subject, 1} : task.ranks;
    std::fill_n(heard_.begin() + (ranks.first - ranks_.first), ranks.count, true);
    const absl::Status& status = event.outcome.status();
    if (status.ok()) {
      results_[ranks.first - ranks_.first] = *std::move(event.outcome);
    } else if (!event.subject.has_value()) {
      failures_.push_back(
          {kDeath, "",
           absl::InternalError(absl::StrCat(ranks.count > 1 ? "the process of " : "",
                                            ranks.ToString(), " ", status.message()))});
    } else {
      failures_.push_back(
          {CauseOf(status), of_one_rank && num_ranks_ > 1 ? ranks.ToString() : "", status});
    }
  }

  bool failed() const { return !failures_.empty(); }
  bool complete() const { return std::ranges::count(heard_, false) == 0; }

  // "rank 1, ranks 4-7".
  std::string SilentRanks() const {
    std::vector<std::string> runs;
    for (auto end = heard_.begin(); end != heard_.end();) {
      const auto begin = std::find(end, heard_.end(), false);
      end = std::find(begin, heard_.end(), true);
      const RankRange run = {ranks_.first + static_cast<int>(begin - heard_.begin()),
                             static_cast<int>(end - begin)};
      if (run.count > 0) runs.push_back(run.ToString());
    }
    return absl::StrJoin(runs, ", ");
  }

  absl::StatusOr<std::vector<std::string>> Conclude() && {
    if (!failed()) return std::move(results_);
    const Failure& root = *std::ranges::min_element(failures_, {}, &Failure::cause);
    const auto alike = std::ranges::count(failures_, root.status, &Failure::status);
    absl::Status error = root.place.empty() || alike == num_ranks_
                             ? root.status
                             : WithContext(root.status, root.place);
    if (root.cause != kTimeout || complete()) return error;
    // The rank that timed out may have been waiting for one that was itself held up.
    return absl::Status(error.code(),
                        absl::StrCat(error.message(), "; no answer came from ", SilentRanks()));
  }

 private:
  // From the likeliest root cause to the least.
  enum Cause { kDeath, kOwnError, kTimeout, kPeerFailure };

  struct Failure {
    Cause cause;
    std::string place;
    absl::Status status;
  };

  static Cause CauseOf(const absl::Status& status) {
    if (absl::IsAborted(status) || absl::IsUnavailable(status) || absl::IsCancelled(status)) {
      return kPeerFailure;
    }
    return absl::IsDeadlineExceeded(status) ? kTimeout : kOwnError;
  }

  RankRange ranks_;
  int num_ranks_;
  std::vector<std::string> results_;
  std::vector<bool> heard_;
  std::vector<Failure> failures_;
};

absl::StatusOr<std::vector<std::string>> Supervise(ChildProcesses& children,
                                                   std::span<const TaskPlan> tasks,
                                                   Outcomes outcomes, absl::Duration time_limit) {
  absl::Time deadline = absl::Now() + time_limit;
  while (!outcomes.complete()) {
    absl::StatusOr<ChildProcesses::Event> event = children.NextEvent(deadline);
    if (absl::IsDeadlineExceeded(event.status())) {
      if (outcomes.failed()) break;
      return absl::DeadlineExceededError(absl::StrCat(
          "still running after ", absl::FormatDuration(time_limit), ": ", outcomes.SilentRanks()));
    }
    XL_RETURN_IF_ERROR(event.status());
    const TaskPlan& task = tasks[event->child];
    outcomes.Add(task, *std::move(event));
    if (outcomes.failed()) deadline = std::min(deadline, absl::Now() + kWaitForRootCause);
  }
  return std::move(outcomes).Conclude();
}

// `whole` describes one process that runs all the ranks.
absl::StatusOr<std::vector<TaskPlan>> PlanTasks(const LaunchOptions& options, TaskPlan whole,
                                                const Pipe& port_pipe) {
  const int num_ranks = whole.num_ranks;
  if (options.joins_job()) {
    whole.id = options.task_id;
    whole.ranks = options.LocalRanks(num_ranks);
    whole.job = {.address = options.address,
                 .num_tasks = options.num_nodes,
                 .fingerprint = absl::StrCat(
                     options.fingerprint, ", ", num_ranks, " ranks, --backend ",
                     options.BackendName(), options.algorithm.empty() ? "" : " --algorithm ",
                     options.algorithm, options.reproducible ? " --reproducible" : ""),
                 .timeout = options.timeout};
    return std::vector{whole};
  }
  if (options.BackendName() == "threads" || num_ranks == 1) return std::vector{whole};
  XL_ASSIGN_OR_RETURN(const std::string secret, RandomBytes());
  whole.job = {
      .num_tasks = num_ranks, .token = absl::BytesToHexString(secret), .timeout = options.timeout};
  whole.port_pipe = &port_pipe;
  std::vector<TaskPlan> tasks(num_ranks, whole);
  for (int rank = 0; rank < num_ranks; ++rank) {
    tasks[rank].id = rank;
    tasks[rank].ranks = {rank, 1};
  }
  return tasks;
}

absl::Status CheckRankCount(const LaunchOptions& options, int num_ranks) {
  if (num_ranks < 1 || num_ranks / options.num_nodes > kMaxRanks) {
    return InvalidArgument("cannot start ", num_ranks, " ranks: one command runs 1 to ", kMaxRanks);
  }
  if (num_ranks < options.num_nodes) {
    return InvalidArgument("--num_nodes ", options.num_nodes, " needs a rank for each task, but ",
                           "the job has only ", num_ranks);
  }
  return absl::OkStatus();
}

}  // namespace

std::string RankRange::ToString() const {
  return count == 1 ? absl::StrCat("rank ", first)
                    : absl::StrCat("ranks ", first, "-", first + count - 1);
}

std::string LaunchOptions::BackendName() const { return backend == "auto" ? "shm" : backend; }

RankRange LaunchOptions::LocalRanks(int num_ranks) const {
  const auto first_of = [&](int64_t task) -> int { return task * num_ranks / num_nodes; };
  return {first_of(task_id), first_of(task_id + 1) - first_of(task_id)};
}

absl::StatusOr<std::unique_ptr<Communicator>> LaunchedRank::ConnectAll() const {
  const RankId mine[] = {RankId(rank)};
  XL_ASSIGN_OR_RETURN(Communicators communicators,
                      collectives->CreateCommunicators(CliqueKey::FirstDevices(num_ranks), mine));
  return std::move(communicators[0]);
}

absl::StatusOr<std::vector<std::string>> Launch(const LaunchOptions& options, int num_ranks,
                                                const RankFunction& function) {
  XL_RETURN_IF_ERROR(CheckRankCount(options, num_ranks));
  const std::vector<int> cpus = AllowedCpusByCore();
  XL_ASSIGN_OR_RETURN(const Pipe port_pipe, Pipe::Create());
  XL_ASSIGN_OR_RETURN(
      const std::vector<TaskPlan> tasks,
      PlanTasks(options, {.ranks = {0, num_ranks}, .num_ranks = num_ranks, .cpus = cpus},
                port_pipe));
  ChildProcesses children;
  for (const TaskPlan& task : tasks) {
    XL_RETURN_IF_ERROR(
        children.Start([&](Reporter& reporter) { RunTask(options, task, function, reporter); }));
  }
  return Supervise(children, tasks, Outcomes(options.LocalRanks(num_ranks), num_ranks),
                   options.time_limit);
}

}  // namespace xla_like
