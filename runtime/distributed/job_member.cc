#include "xla_like/runtime/distributed/job_member.h"

#include <sys/mman.h>

#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/os/net/interfaces.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/placement.h"

namespace xla_like {
namespace {

// The tasks of a job start about this far apart.
constexpr absl::Duration kTimeForLatecomers = absl::Seconds(3);
constexpr absl::Duration kTimeToSpreadFailure = absl::Milliseconds(500);

JobOptions WithTimeout(JobOptions job, absl::Duration limit) {
  job.timeout = std::min(job.timeout, limit);
  return job;
}

// gRPC has no way to report that one of its threads got no stack.
absl::Status CheckRoomForThreads() {
  constexpr size_t kBytes = 128 << 20;
  void* room = mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room != MAP_FAILED && munmap(room, kBytes) == 0) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "out of memory: the threads that join a job need 128 MiB of addresses (ulimit -v)");
}

}  // namespace

absl::Status CheckInterface(const std::string& name) {
  return name.empty() ? absl::OkStatus() : AddressOfInterface(name).status();
}

absl::StatusOr<std::unique_ptr<JobMember>> JobMember::Join(const TaskOptions& task) {
  XL_RETURN_IF_ERROR(CheckRoomForThreads());
  if (absl::Status unknown = CheckInterface(task.interface); !unknown.ok()) {
    Decline(task, unknown);
    return unknown;
  }
  std::unique_ptr<JobMember> member(new JobMember);
  absl::Status status = member->Connect(task);
  if (status.ok()) status = member->Settle(task);
  if (status.ok()) return member;
  if (member->client_ != nullptr) member->client_->ReportError(status);
  if (member->coordinator_ != nullptr) member->coordinator_->AwaitAllTold(kTimeForLatecomers);
  return status;
}

void JobMember::Decline(const TaskOptions& task, const absl::Status& error) {
  if (task.job.num_tasks == 1 || !CheckRoomForThreads().ok()) return;
  const JobOptions job = WithTimeout(task.job, kTimeForLatecomers);
  if (task.id != 0) return CoordinatorClient::Decline(job, task.id, error);
  const absl::StatusOr<std::unique_ptr<Coordinator>> coordinator = Coordinator::Start(job, error);
  if (coordinator.ok()) (*coordinator)->AwaitAllTold(job.timeout);
}

absl::Status JobMember::Connect(const TaskOptions& task) {
  JobOptions job = task.job;
  if (task.id == 0) {
    absl::StatusOr<std::unique_ptr<Coordinator>> started = Coordinator::Start(job);
    // If the address is another task 0's, that one's job is short of a task.
    if (absl::IsUnavailable(started.status())) {
      CoordinatorClient::Decline(WithTimeout(job, kTimeToSpreadFailure), 0,
                                 InvalidArgument("two processes were given this task id"));
    }
    XL_ASSIGN_OR_RETURN(coordinator_, std::move(started));
    job.address = coordinator_->address();
  }
  XL_ASSIGN_OR_RETURN(client_, CoordinatorClient::Join(job, task.id));
  return absl::OkStatus();
}

absl::Status JobMember::Settle(const TaskOptions& task) {
  const JobOptions& job = task.job;
  std::string address = client_->local_address();
  if (!task.interface.empty()) {
    XL_ASSIGN_OR_RETURN(address, AddressOfInterface(task.interface, address));
  }
  XL_ASSIGN_OR_RETURN(const coordination::Placement placement,
                      coordination::FindPlacement(*client_, job, task.id, address));
  if (placement.one_host()) address = "127.0.0.1";
  collectives_options_ = {
      .store = client_,
      .timeout = job.timeout,
      .address = address,
      // On one host, a secret keeps the other users out even if the job has no token.
      .token = job.token + placement.secret(),
      .location = task.location,
      .gpu = placement.ranks_before_on_machine(),
      .warn_after = kBeatsBeforeWarning * job.heartbeat,
      .warn = job.warn,
      .silence_limit = kSilentBeats * job.heartbeat};
  ranks_ = RankRange::OfTask(task.id, job.num_tasks, job.RankCount());
  ranks_before_on_cpus_ = placement.ranks_before_on_cpus();
  ranks_on_cpus_ = placement.ranks_on_cpus();
  return absl::OkStatus();
}

JobMember::~JobMember() {
  if (client_ != nullptr) client_->Leave();
}

std::span<const int> JobMember::ShareOfCpus(std::span<const int> cpus, int rank) const {
  return ShareOfRank(cpus, ranks_before_on_cpus_ + rank - ranks_.first, ranks_on_cpus_);
}

void JobMember::Fail(const absl::Status& error) {
  client_->ReportError(error);
  if (coordinator_ != nullptr) coordinator_->AwaitAllTold(kTimeToSpreadFailure);
}

absl::Status JobMember::Finish() {
  const absl::Duration timeout = collectives_options_.timeout;
  XL_RETURN_IF_ERROR(client_->Barrier("finished", timeout));
  client_->Leave();
  // Whatever befalls a task now, its work is done.
  if (coordinator_ != nullptr) coordinator_->AwaitDepartures(timeout).IgnoreError();
  return absl::OkStatus();
}

}  // namespace xla_like
