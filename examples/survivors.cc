// Four processes sum their numbers step after step. One is killed, and the other three go on.
//   bazel run //examples:survivors

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/discovery.h"
#include "xla_like/runtime/distributed/job_member.h"

namespace xla_like {
namespace {

constexpr int kTasks = 4, kVictim = 2, kSteps = 4;

absl::Status Reduce(Communicator& communicator, int32_t& value, ReductionKind kind) {
  const BufferView view(&value, sizeof(value));
  return communicator.AllReduce(view, view, ElementType::kS32, kind).Await();
}

absl::Status Work(Collectives& collectives, int task) {
  XL_ASSIGN_OR_RETURN(
      Communicators own,
      collectives.CreateCommunicators(CliqueKey::FirstDevices(kTasks), std::array{RankId(task)}));
  for (int32_t step = 0; step < kSteps;) {
    if (task == kVictim && step == 2) raise(SIGKILL);
    int32_t sum = task + 1;
    const absl::Status status = Reduce(*own[0], sum, ReductionKind::kSum);
    if (status.ok()) {
      if (task == 0) std::cout << "step " << step << ": the sum is " << sum << '\n';
      ++step;
      continue;
    }
    if (task == 0) std::cout << status.message() << '\n' << own[0]->FlightReport() << '\n';
    XL_ASSIGN_OR_RETURN(own, collectives.ShrinkCommunicators(std::array{own[0].get()}));
    if (task == 0) std::cout << "going on as " << own[0]->clique().ToString() << '\n';
    // Some survivors may have finished the step that failed for others. All repeat it.
    XL_RETURN_IF_ERROR(Reduce(*own[0], step, ReductionKind::kMin));
  }
  return absl::OkStatus();
}

// Under a launcher, DiscoverTask() gives the options.
absl::Status RunTask(const TaskOptions& task) {
  XL_ASSIGN_OR_RETURN(const auto member, JobMember::Join(task));
  XL_ASSIGN_OR_RETURN(const auto backend, CreateCollectives("shm", member->collectives_options()));
  XL_RETURN_IF_ERROR(Work(*backend, task.id));
  return member->Finish();
}

absl::Status RunJob() {
  XL_ASSIGN_OR_RETURN(const std::string address, UniqueUnixAddress());
  for (int id = 1; id < kTasks; ++id) {
    if (fork() != 0) continue;
    _exit(RunTask({.job = {.address = address, .num_tasks = kTasks}, .id = id}).ok() ? 0 : 1);
  }
  absl::Status status = RunTask({.job = {.address = address, .num_tasks = kTasks}});
  while (wait(nullptr) > 0) {
  }
  return status;
}

}  // namespace
}  // namespace xla_like

int main() {
  const absl::Status status = xla_like::RunJob();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
