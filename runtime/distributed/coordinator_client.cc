#include "xla_like/runtime/distributed/coordinator_client.h"

#include <grpcpp/create_channel_posix.h>

#include <condition_variable>
#include <map>
#include <optional>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/coordination.grpc.pb.h"
#include "xla_like/runtime/distributed/endpoint.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like {
namespace coordination {
namespace {

std::shared_ptr<grpc::Channel> ChannelOver(int socket) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_MINIMAL_STACK, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return grpc::CreateCustomInsecureChannelFromFd("coordinator", socket, arguments);
}

class Client final : public CoordinatorClient {
 public:
  Client(const JobOptions& options, int socket)
      : address_(options.address),
        local_address_(LocalAddressOf(socket)),
        timeout_(options.timeout),
        stub_(ChannelOver(socket)) {
    context_.AddMetadata(kTokenMetadata, options.token);
    // The metadata then leaves with the first request, and starting needs no completion.
    context_.set_initial_metadata_corked(true);
    stream_ = stub_.AsyncAttend(&context_, &queue_, nullptr);
    outbox_ = std::make_unique<Outbox<Stream, Request>>(stream_.get());
    stream_->Read(&response_, &read_);
    thread_ =
        std::thread([this] { RunCompletions(queue_, mutex_, [this] { changed_.notify_all(); }); });
  }

  ~Client() override {
    Leave();
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return finished_ && outbox_->idle(); });
    }
    queue_.Shutdown();
    thread_.join();
  }

  absl::Status Enter(const JobOptions& options, int task_id, absl::Duration timeout) {
    Request request;
    request.mutable_join()->set_task_id(task_id);
    request.mutable_join()->set_num_tasks(options.num_tasks);
    request.mutable_join()->set_fingerprint(options.fingerprint);
    const absl::Status status = Ask(std::move(request), timeout).status();
    std::lock_guard lock(mutex_);
    if (!status.ok()) End(status);
    return status;
  }

  const std::string& local_address() const override { return local_address_; }

  absl::Status Set(absl::string_view key, absl::string_view value) override {
    if (key.size() + value.size() > kMaxEntryBytes) {
      return InvalidArgument("a key and its value may take ", kMaxEntryBytes, " bytes, not ",
                             key.size() + value.size());
    }
    Request request;
    request.mutable_set()->set_key(std::string(key));
    request.mutable_set()->set_value(std::string(value));
    return Ask(std::move(request), timeout_).status();
  }

  absl::StatusOr<std::string> Get(absl::string_view key, absl::Duration timeout) override {
    Request request;
    request.set_get(std::string(key));
    return Ask(std::move(request), timeout);
  }

  absl::Status Barrier(absl::string_view name, absl::Duration timeout) override {
    Request request;
    request.set_barrier(std::string(name));
    return Ask(std::move(request), timeout).status();
  }

  void ReportError(const absl::Status& error) override {
    if (error.ok()) return;
    Request request;
    Encode(error, request.mutable_report_error());
    std::unique_lock lock(mutex_);
    SendLast(lock, std::move(request), error);
  }

  void OnFailure(std::function<void(const absl::Status&)> callback) override {
    std::lock_guard lock(mutex_);
    if (leaving_) return;
    if (!end_.ok()) return callback(end_);
    on_failure_.push_back(std::move(callback));
  }

  void Leave() override {
    Request request;
    request.set_leave(true);
    std::unique_lock lock(mutex_);
    leaving_ = true;
    on_failure_.clear();
    SendLast(lock, std::move(request), HasLeft());
  }

 private:
  using Stream = grpc::ClientAsyncReaderWriter<Request, Response>;

  static absl::Status HasLeft() {
    return absl::FailedPreconditionError("this task has left the job");
  }

  absl::StatusOr<std::string> Ask(Request request, absl::Duration timeout) {
    std::unique_lock lock(mutex_);
    XL_RETURN_IF_ERROR(end_);
    const uint64_t id = ++last_id_;
    const std::optional<Response>& answer = answers_[id];
    auto settled = [&] { return answer.has_value() || !end_.ok(); };
    request.set_id(id);
    Send(std::move(request));
    if (!changed_.wait_for(lock, ToChrono(timeout), settled)) {
      Request withdrawal;
      withdrawal.set_id(id);
      withdrawal.set_withdraw(true);
      Send(std::move(withdrawal));
      changed_.wait_for(lock, kPatience, settled);
    }
    std::optional<Response> response = std::move(answers_.extract(id).mapped());
    if (!response) {
      XL_RETURN_IF_ERROR(end_);
      return absl::DeadlineExceededError(absl::StrCat(Name(), " does not answer"));
    }
    XL_RETURN_IF_ERROR(Decode(response->status()));
    return std::move(*response->mutable_value());
  }

  void Send(Request request) {
    if (reading_) outbox_->Push(std::move(request));
  }

  // Waits for the coordinator to have seen `request`, as the process may exit next.
  void SendLast(std::unique_lock<std::mutex>& lock, Request request,
                const absl::Status& otherwise) {
    if (!end_.ok()) return;
    Send(std::move(request));
    changed_.wait_for(lock, kPatience, [&] { return !end_.ok(); });
    End(otherwise);
  }

  void End(const absl::Status& status) {
    if (!end_.ok()) return;
    end_ = status;
    outbox_->Truncate();
    context_.TryCancel();
    for (const auto& callback : std::exchange(on_failure_, {})) callback(end_);
    changed_.notify_all();
  }

  void OnRead(bool ok) {
    if (!ok) {
      reading_ = false;
      return stream_->Finish(&final_status_, &finish_);
    }
    if (response_.id() == 0) {
      const absl::Status status = Decode(response_.status());
      End(status.ok() ? HasLeft() : status);
    } else if (const auto waiting = answers_.find(response_.id()); waiting != answers_.end()) {
      waiting->second = std::move(response_);
    }
    stream_->Read(&response_, &read_);
  }

  void OnFinished() {
    finished_ = true;
    if (final_status_.error_code() == grpc::StatusCode::UNAUTHENTICATED) {
      return End(absl::UnauthenticatedError(
          absl::StrCat(Name(), " refused this task: ", final_status_.error_message())));
    }
    End(absl::UnavailableError(
        absl::StrCat(Name(), " has gone away (", final_status_.error_message(), ")")));
  }

  std::string Name() const { return absl::StrCat("the coordinator (task 0) at ", address_); }

  const std::string address_;
  const std::string local_address_;
  const absl::Duration timeout_;
  Coordination::Stub stub_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<Stream> stream_;
  Completion read_ = [this](bool ok) { OnRead(ok); };
  Completion finish_ = [this](bool) { OnFinished(); };
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<Outbox<Stream, Request>> outbox_;
  Response response_;
  grpc::Status final_status_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, std::optional<Response>> answers_;
  std::vector<std::function<void(const absl::Status&)>> on_failure_;
  absl::Status end_;  // Why no request can succeed any more.
  bool leaving_ = false;
  bool reading_ = true;
  bool finished_ = false;
};

}  // namespace
}  // namespace coordination

absl::StatusOr<std::shared_ptr<CoordinatorClient>> CoordinatorClient::Join(
    const JobOptions& options, int task_id) {
  if (task_id < 0 || task_id >= options.num_tasks) {
    return InvalidArgument("the task id is ", task_id, ", but a job of ", options.num_tasks,
                           " tasks has the ids 0 to ", options.num_tasks - 1);
  }
  const absl::Time deadline = absl::Now() + options.timeout;
  XL_ASSIGN_OR_RETURN(const int socket, coordination::Dial(options));
  coordination::KeepGrpcRunning();
  auto client = std::make_shared<coordination::Client>(options, socket);
  XL_RETURN_IF_ERROR(client->Enter(options, task_id, deadline - absl::Now()));
  return client;
}

}  // namespace xla_like
