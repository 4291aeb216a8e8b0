#include "xla_like/runtime/distributed/coordinator.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <condition_variable>
#include <list>
#include <thread>

#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/coordination.grpc.pb.h"
#include "xla_like/runtime/distributed/endpoint.h"
#include "xla_like/runtime/distributed/job_state.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like {
namespace coordination {
namespace {

constexpr int kMaxTasks = 1 << 20;

// Takes the same time wherever the two differ.
bool SecretsMatch(const std::string& expected, const grpc::string_ref& given) {
  if (expected.size() != given.size()) return false;
  volatile char difference = 0;
  for (size_t i = 0; i < expected.size(); ++i)
    difference = difference | (expected[i] ^ given.data()[i]);
  return difference == 0;
}

// All of a server's state is guarded by one mutex, which its only thread holds in completions.
class Server final : public Coordinator {
 public:
  explicit Server(const JobOptions& options)
      : token_(options.token), job_(options.num_tasks, options.fingerprint) {}

  ~Server() override {
    if (server_ == nullptr) return;
    {
      std::unique_lock lock(mutex_);
      if (!job_.failure().ok()) changed_.wait_for(lock, kPatience, [&] { return job_.over(); });
      stopping_ = true;
      for (Call& call : calls_) call.outbox.Truncate();
    }
    server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
    queue_->Shutdown();
    thread_.join();
    calls_.clear();
    server_.reset();
  }

  absl::Status Listen(const ListenAddress& address) {
    host_ = address.host;
    const std::string target = absl::StrCat(host_, ":", address.port);
    grpc::ServerBuilder builder;
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    builder.AddListeningPort(target, grpc::InsecureServerCredentials(), &port_);
    builder.RegisterService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::UnavailableError(absl::StrCat("the coordinator cannot listen on ", target));
    }
    ExpectCall();
    thread_ = std::thread([this] { RunCompletions(*queue_, mutex_, [this] { Tidy(); }); });
    return absl::OkStatus();
  }

  int port() const override { return port_; }
  std::string address() const override { return absl::StrCat(host_, ":", port_); }

  absl::Status AwaitDepartures(absl::Duration timeout) override {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, ToChrono(timeout),
                           [&] { return job_.over() || !job_.failure().ok(); })) {
      return absl::DeadlineExceededError(
          absl::StrCat("timed out waiting for ", job_.DescribeRemaining(), " to finish"));
    }
    changed_.wait_for(lock, kPatience, [&] { return job_.over(); });
    return job_.failure();
  }

 private:
  using Stream = grpc::ServerAsyncReaderWriter<Response, Request>;

  // It is always the task that hangs up, so the last response is never cut off.
  struct Call final : Attendee {
    void Send(Response response) override { outbox.Push(std::move(response)); }

    grpc::ServerContext context;
    Stream stream{&context};
    Outbox<Stream, Response> outbox{&stream};
    Request request;
    Completion accepted;
    Completion read;
    Completion refused;
  };
  using CallHandle = std::list<Call>::iterator;

  void ExpectCall() {
    const CallHandle call = calls_.emplace(calls_.end());
    call->accepted = [this, call](bool ok) { OnAccepted(call, ok); };
    call->read = [this, call](bool ok) { OnRead(call, ok); };
    call->refused = [this, call](bool) { ended_.push_back(call); };
    service_.RequestAttend(&call->context, &call->stream, queue_.get(), queue_.get(),
                           &call->accepted);
  }

  void OnAccepted(CallHandle call, bool ok) {
    if (!ok || stopping_) return;
    ExpectCall();
    const auto& metadata = call->context.client_metadata();
    const auto token = metadata.find(kTokenMetadata);
    if (SecretsMatch(token_, token == metadata.end() ? "" : token->second)) {
      return call->stream.Read(&call->request, &call->read);
    }
    // Nothing that a stranger sends is read.
    call->stream.Finish({grpc::StatusCode::UNAUTHENTICATED,
                         "the job token differs: XLA_LIKE_TOKEN must be the same for every task"},
                        &call->refused);
  }

  void OnRead(CallHandle call, bool ok) {
    if (stopping_) return;
    if (!ok) {
      job_.Disconnect(*call);
      return ended_.push_back(call);
    }
    job_.Handle(*call, call->request);
    call->stream.Read(&call->request, &call->read);
  }

  void Tidy() {
    std::erase_if(ended_, [&](CallHandle call) {
      if (!call->outbox.idle()) return false;
      calls_.erase(call);
      return true;
    });
    if (job_.over() || !job_.failure().ok()) changed_.notify_all();
  }

  const std::string token_;
  std::string host_;
  int port_ = 0;
  Coordination::AsyncService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable changed_;
  JobState job_;
  std::list<Call> calls_;
  std::vector<CallHandle> ended_;
  bool stopping_ = false;
};

}  // namespace
}  // namespace coordination

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(const JobOptions& options) {
  if (options.num_tasks < 1 || options.num_tasks > coordination::kMaxTasks) {
    return InvalidArgument("a job has 1 to ", coordination::kMaxTasks, " tasks, not ",
                           options.num_tasks);
  }
  XL_ASSIGN_OR_RETURN(const auto address, coordination::FindListenAddress(options));
  coordination::KeepGrpcRunning();
  auto server = std::make_unique<coordination::Server>(options);
  XL_RETURN_IF_ERROR(server->Listen(address));
  return server;
}

}  // namespace xla_like
