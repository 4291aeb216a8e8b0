#include "xla_like/runtime/distributed/channel.h"

#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

#include "absl/time/clock.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/coordination.grpc.pb.h"
#include "xla_like/runtime/distributed/credentials.h"
#include "xla_like/runtime/distributed/endpoint.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like::coordination {
namespace {

absl::StatusOr<std::shared_ptr<grpc::Channel>> ChannelOver(const Connection& connection,
                                                           const std::optional<TlsFiles>& tls) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_MINIMAL_STACK, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  if (!tls.has_value()) {
    const int copy = fcntl(connection.socket.get(), F_DUPFD_CLOEXEC, 0);
    if (copy < 0) return ErrnoError("cannot connect to the coordinator");
    return grpc::CreateCustomInsecureChannelFromFd("coordinator", copy, arguments);
  }
  // gRPC speaks TLS only on a connection that it has made itself.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetSslTargetNameOverride(kCertificateName);
  return grpc::CreateCustomChannel(
      connection.grpc_target, grpc::SslCredentials({tls->authority, tls->key, tls->certificate}),
      arguments);
}

absl::StatusOr<std::string> FetchChallenge(const JobOptions& job, const Channel& channel) {
  grpc::ClientContext context;
  const absl::Duration limit =
      std::min(kSilentBeats * job.heartbeat, job.timeout + absl::Seconds(1));
  context.set_deadline(absl::ToChronoTime(absl::Now() + limit));
  const grpc::Status refusal = Coordination::Stub(channel.grpc).Attend(&context)->Finish();
  if (refusal.error_code() == grpc::StatusCode::UNAUTHENTICATED) return refusal.error_details();
  if (refusal.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
    return absl::DeadlineExceededError(
        absl::StrCat(CoordinatorName(job), " does not answer within ", absl::FormatDuration(limit),
                     ": it is frozen, or another program holds that port"));
  }
  return absl::UnavailableError(absl::StrCat(
      CoordinatorName(job), " hung up (", refusal.error_message(), "): ",
      job.tls_folder.empty() ? "it may need TLS"
                             : absl::StrCat("it may have no TLS, or a certificate is not signed by "
                                            "ca.crt or not issued to ",
                                            kCertificateName),
      ", or another program holds that port"));
}

}  // namespace

absl::StatusOr<Channel> OpenChannel(const JobOptions& job, absl::Time deadline) {
  XL_ASSIGN_OR_RETURN(const std::optional<TlsFiles> tls, ReadTlsFiles(job));
  XL_RETURN_IF_ERROR(CheckDescriptors(2));
  KeepGrpcRunning();
  XL_ASSIGN_OR_RETURN(const Connection connection, Dial(job, deadline));
  Channel channel = {.local_address = connection.local_address};
  XL_ASSIGN_OR_RETURN(channel.grpc, ChannelOver(connection, tls));
  if (job.has_unix_address()) return channel;
  XL_ASSIGN_OR_RETURN(const std::string challenge, FetchChallenge(job, channel));
  XL_ASSIGN_OR_RETURN(channel.proof, ProveToken(job.token, challenge));
  return channel;
}

}  // namespace xla_like::coordination
