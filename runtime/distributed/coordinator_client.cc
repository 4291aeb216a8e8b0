#include "xla_like/runtime/distributed/coordinator_client.h"

#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/session.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like {
namespace {

using coordination::Request;
using coordination::Response;
using coordination::Session;

constexpr absl::Duration kTimeToObserve = absl::Seconds(2);

coordination::Join JoinAs(const JobOptions& options, int task_id) {
  coordination::Join join;
  join.set_task_id(task_id);
  join.set_num_tasks(options.num_tasks);
  join.set_num_ranks(options.RankCount());
  join.set_fingerprint(options.fingerprint);
  join.set_job_id(options.job_id);
  join.set_round(options.round);
  return join;
}

absl::StatusOr<std::shared_ptr<CoordinatorClient>> Connect(const JobOptions& options,
                                                           const coordination::Join& join) {
  XL_ASSIGN_OR_RETURN(std::unique_ptr<Session> session, Session::Open(options, join));
  return std::make_shared<CoordinatorClient>(std::move(session), options.timeout);
}

}  // namespace

absl::StatusOr<std::shared_ptr<CoordinatorClient>> CoordinatorClient::Join(
    const JobOptions& options, int task_id) {
  if (task_id < 0 || task_id >= options.num_tasks) {
    return InvalidArgument("the task id is ", task_id, ", but a job of ", options.num_tasks,
                           " tasks has the ids 0 to ", options.num_tasks - 1);
  }
  return Connect(options, JoinAs(options, task_id));
}

void CoordinatorClient::Decline(const JobOptions& options, int task_id, const absl::Status& error) {
  coordination::Join join = JoinAs(options, task_id);
  coordination::Encode(error, join.mutable_excuse());
  if (!error.ok()) Session::Open(options, join).IgnoreError();
}

absl::StatusOr<std::shared_ptr<CoordinatorClient>> CoordinatorClient::Observe(JobOptions options) {
  options.timeout = std::min(options.timeout, kTimeToObserve);
  coordination::Join join;
  join.set_observer(true);
  return Connect(options, join);
}

CoordinatorClient::CoordinatorClient(std::unique_ptr<Session> session, absl::Duration timeout)
    : session_(std::move(session)), timeout_(timeout) {}

CoordinatorClient::~CoordinatorClient() = default;

absl::Status CoordinatorClient::Set(absl::string_view key, absl::string_view value) {
  if (key.size() + value.size() > coordination::kMaxEntryBytes) {
    return InvalidArgument("a key and its value may take ", coordination::kMaxEntryBytes,
                           " bytes, not ", key.size() + value.size());
  }
  Request request;
  request.mutable_set()->set_key(std::string(key));
  request.mutable_set()->set_value(std::string(value));
  return session_->Ask(std::move(request), timeout_).status();
}

absl::StatusOr<std::string> CoordinatorClient::Get(absl::string_view key, absl::Duration timeout) {
  Request request;
  request.set_get(std::string(key));
  XL_ASSIGN_OR_RETURN(Response response, session_->Ask(std::move(request), timeout));
  return std::move(*response.mutable_value());
}

void CoordinatorClient::ExpectFrom(const CliqueKey& clique, absl::string_view prefix) {
  Request request;
  request.mutable_expect()->set_prefix(std::string(prefix));
  for (const DeviceId device : clique.devices())
    request.mutable_expect()->add_ranks(device.value());
  session_->Post(std::move(request));
}

absl::Status CoordinatorClient::OutliveFailures() {
  Request request;
  request.set_outlive_failures(true);
  return session_->Ask(std::move(request), timeout_).status();
}

const std::string& CoordinatorClient::local_address() const { return session_->local_address(); }

absl::StatusOr<std::vector<TaskState>> CoordinatorClient::ListTasks() {
  Request request;
  request.set_list_tasks(true);
  XL_ASSIGN_OR_RETURN(const Response response, session_->Ask(std::move(request), timeout_));
  std::vector<TaskState> tasks;
  for (const coordination::Task& task : response.tasks()) {
    tasks.push_back({task.name(), static_cast<TaskState::Presence>(task.presence()),
                     coordination::Decode(task.failure())});
  }
  return tasks;
}

absl::Status CoordinatorClient::Barrier(absl::string_view name, absl::Duration timeout) {
  Request request;
  request.set_barrier(std::string(name));
  return session_->Ask(std::move(request), timeout).status();
}

void CoordinatorClient::ReportError(const absl::Status& error) {
  if (!error.ok()) session_->ReportError(error);
}

void CoordinatorClient::OnFailure(std::function<void(const absl::Status&)> callback) {
  session_->OnFailure(std::move(callback));
}

void CoordinatorClient::Leave() { session_->Leave(); }

}  // namespace xla_like
