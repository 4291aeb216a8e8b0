#include "xla_like/cli/status_command.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "xla_like/backends/cpu/collectives/flight/flight_recorder.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/coordinator_client.h"

namespace xla_like {
namespace {

constexpr char kDetails[] =
    R"(Shows each task, each rank's last operations, and who waits for whom. It needs the job's
XLA_LIKE_TOKEN, if that has one, and does not disturb the job.

Examples:
  xla_like status --address node0:7000
  xla_like status --pid 4242 --json)";

constexpr absl::Duration kTimeToAnswer = absl::Seconds(1);
constexpr absl::Duration kTimePerTask = absl::Milliseconds(10);

// A command that starts its ranks itself listens at a UniqueUnixAddress.
absl::StatusOr<std::string> AddressOfCommand(int pid) {
  const std::string prefix = absl::StrCat("@xla_like/", pid, "-");
  std::ifstream sockets("/proc/net/unix");
  for (std::string word; sockets >> word;) {
    if (word.starts_with(prefix)) return word;
  }
  return absl::NotFoundError(absl::StrCat(
      "process ", pid, " has no coordinator on this host; to watch a job of one process or of ",
      "several commands, give both it and `status` an --address"));
}

std::string StateText(const TaskState& task, bool silent) {
  switch (task.presence) {
    case TaskState::kAbsent:
      return "has not joined";
    case TaskState::kPresent:
      return silent ? "does not answer" : "running";
    case TaskState::kLeft:
      return "finished";
    default:
      return std::string(task.failure.message());
  }
}

class StatusCommand : public Command {
 public:
  Help help() const override { return {"status", "Show what a running job is doing", kDetails}; }

  void DeclareFlags(Flags& flags) override {
    flags.AddText("--address", "HOST:PORT", job_.address, "The job's coordinator");
    flags.AddInteger("--pid", pid_, 1,
                     "In place of --address: a command that started its own ranks");
    flags.AddText("--tls", "DIR", job_.tls_folder, "As for the job's tasks");
  }

  absl::Status CheckUsage() override {
    if (job_.address.empty() == (pid_ != 0)) return absl::OkStatus();
    return InvalidArgument("expected either --address or --pid");
  }

  absl::StatusOr<CommandResult> Run(const ProgressPrinter&) override {
    if (pid_ != 0) {
      XL_ASSIGN_OR_RETURN(job_.address, AddressOfCommand(pid_));
    }
    setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
    XL_ASSIGN_OR_RETURN(const auto coordinator, CoordinatorClient::Observe(job_));
    XL_ASSIGN_OR_RETURN(const std::vector<TaskState> tasks, coordinator->ListTasks());
    XL_ASSIGN_OR_RETURN(const FlightRecorder::Answers answers, Inquire(*coordinator, tasks));
    std::string text;
    std::vector<Json> listed;
    for (int id = 0; id < std::ssize(tasks); ++id) {
      const std::string state =
          StateText(tasks[id], std::ranges::binary_search(answers.silent_tasks, id));
      if (state != "running" || tasks.size() <= kMostListed) {
        absl::StrAppend(&text, tasks[id].name, ": ", state, "\n");
      }
      listed.push_back(Json::Object({{"name", tasks[id].name}, {"state", state}}));
    }
    if (tasks.size() > kMostListed) {
      absl::StrAppend(&text, "Of the ", tasks.size(), " tasks, those not listed are running\n");
    }
    if (!answers.report.empty()) absl::StrAppend(&text, answers.report, "\n");
    return CommandResult{
        text, Json::Object({{"tasks", Json::Array(listed)}, {"report", answers.report}})};
  }

 private:
  static constexpr size_t kMostListed = 16;

  static absl::StatusOr<FlightRecorder::Answers> Inquire(CoordinatorClient& coordinator,
                                                         const std::vector<TaskState>& tasks) {
    std::vector<int> present;
    for (int id = 0; id < std::ssize(tasks); ++id) {
      // No task does anything until all have joined.
      if (tasks[id].presence == TaskState::kAbsent) return FlightRecorder::Answers();
      if (tasks[id].presence == TaskState::kPresent) present.push_back(id);
    }
    return FlightRecorder::Inquire(coordinator, present,
                                   kTimeToAnswer + present.size() * kTimePerTask);
  }

  JobOptions job_ = {.address = ""};
  int pid_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeStatusCommand() { return std::make_unique<StatusCommand>(); }

}  // namespace xla_like
