#include "xla_like/runtime/distributed/discovery.h"

#include <unistd.h>

#include <functional>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/endpoint.h"
#include "xla_like/runtime/distributed/launchers.h"

namespace xla_like {
namespace {

using coordination::LauncherFacts;
using coordination::Variable;

absl::StatusOr<TaskSettings> WithVariables(TaskSettings settings) {
  const auto fill = [](std::string& setting, const char* name) {
    if (setting.empty()) setting = Variable(name);
  };
  fill(settings.address, "XLA_LIKE_ADDRESS");
  fill(settings.job_id, "XLA_LIKE_JOB_ID");
  fill(settings.interface, "XLA_LIKE_INTERFACE");
  fill(settings.tls_folder, "XLA_LIKE_TLS");
  if (settings.location.empty()) {
    settings.location = absl::StrSplit(Variable("XLA_LIKE_LOCATION"), ',', absl::SkipEmpty());
  }
  const std::string count = Variable("XLA_LIKE_NUM_NODES");
  if (settings.num_tasks.has_value() || count.empty()) return settings;
  int num_tasks = 0;
  if (!absl::SimpleAtoi(count, &num_tasks) || num_tasks < 1) {
    return InvalidArgument("expected a count in XLA_LIKE_NUM_NODES, found \"", count, "\"");
  }
  settings.num_tasks = num_tasks;
  return settings;
}

// The launcher has no say if the user numbers the tasks, or asks for just one.
absl::StatusOr<LauncherFacts> FactsFor(const TaskSettings& settings) {
  if (settings.num_tasks.has_value() && (settings.task_id.has_value() || settings.num_tasks == 1)) {
    return LauncherFacts();
  }
  XL_ASSIGN_OR_RETURN(
      LauncherFacts facts,
      coordination::ReadLauncherFacts(settings.num_tasks.has_value() && settings.address.empty()));
  if (facts.num_tasks && settings.num_tasks && facts.num_tasks != settings.num_tasks) {
    return InvalidArgument("--num_nodes is ", *settings.num_tasks, ", but ", facts.launcher,
                           " has started ", *facts.num_tasks, " tasks");
  }
  // The pods of an indexed Job may each have work of their own.
  if (!facts.num_tasks && !settings.num_tasks && settings.address.empty()) return LauncherFacts();
  return facts;
}

absl::StatusOr<std::string> DefaultAddress(const LauncherFacts& facts, int num_tasks) {
  if (num_tasks == 1) return UniqueUnixAddress();
  const std::string identity = facts.job_id + facts.local_id;
  if (facts.one_host == true && !identity.empty()) {
    return absl::StrCat("@xla_like/", geteuid(), "-",
                        absl::Hex(std::hash<std::string>()(identity)));
  }
  if (!facts.address.empty()) return facts.address;
  return InvalidArgument(
      facts.launcher.empty() ? "--num_nodes" : "this job under " + facts.launcher,
      " needs --address HOST:PORT, where task 0 listens");
}

absl::Status CheckSpan(const JobOptions& job, const LauncherFacts& facts) {
  if (facts.one_host != false) return absl::OkStatus();
  if (coordination::NamesLoopback(job.address)) {
    return InvalidArgument(facts.launcher, " has spread the job over several hosts, but ",
                           job.address, " is loopback: pass --address with the real IP address of ",
                           "task 0's host");
  }
  if (!job.token.empty()) return absl::OkStatus();
  return InvalidArgument(facts.launcher, " has spread the job over several hosts, which needs a ",
                         "job token: set XLA_LIKE_TOKEN to the same secret for every task");
}

}  // namespace

absl::StatusOr<TaskOptions> DiscoverTask(const TaskSettings& given) {
  XL_ASSIGN_OR_RETURN(const TaskSettings settings, WithVariables(given));
  XL_ASSIGN_OR_RETURN(const LauncherFacts facts, FactsFor(settings));
  TaskOptions task = {.job = {.address = settings.address,
                              .num_tasks = settings.num_tasks.value_or(facts.num_tasks.value_or(1)),
                              .job_id = settings.job_id.empty() ? facts.job_id : settings.job_id,
                              .tls_folder = settings.tls_folder,
                              .await_name = facts.await_name},
                      .id = settings.task_id.value_or(facts.task_id),
                      .interface = settings.interface,
                      .location = settings.location.empty() ? facts.location : settings.location};
  if (!settings.token.empty()) task.job.token = settings.token;
  if (task.id >= task.job.num_tasks) {
    return InvalidArgument(settings.task_id ? "--task_id " : facts.launcher + "'s task id ",
                           task.id, " must be below --num_nodes ", task.job.num_tasks);
  }
  if (task.job.address.empty()) {
    XL_ASSIGN_OR_RETURN(task.job.address, DefaultAddress(facts, task.job.num_tasks));
  }
  XL_RETURN_IF_ERROR(CheckSpan(task.job, facts));
  return task;
}

absl::StatusOr<std::string> UniqueUnixAddress() {
  XL_ASSIGN_OR_RETURN(const std::string random, RandomBytes(4));
  return absl::StrCat("@xla_like/", getpid(), "-", absl::BytesToHexString(random));
}

}  // namespace xla_like
