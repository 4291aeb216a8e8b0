// A task that reaches something else than its coordinator.

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "xla_like/core/os/net/test_support.h"
#include "xla_like/core/test_support.h"
#include "xla_like/runtime/distributed/coordination.grpc.pb.h"
#include "xla_like/runtime/distributed/coordinator_client.h"
#include "xla_like/runtime/distributed/credentials.h"

namespace xla_like::coordination {
namespace {

// Takes any proof, gives its own with `token`, and grants every request.
class Impostor final : public Coordination::Service {
 public:
  explicit Impostor(std::string token) : token_(std::move(token)) {}

 private:
  grpc::Status Attend(grpc::ServerContext* context,
                      grpc::ServerReaderWriter<Response, Request>* stream) override {
    const std::string proof = ProofIn(context->client_metadata());
    if (proof.empty()) return {grpc::StatusCode::UNAUTHENTICATED, "", "a challenge"};
    if (!token_.empty()) context->AddInitialMetadata(kProofMetadata, CounterProof(token_, proof));
    for (Request request; stream->Read(&request) && !request.has_leave();) {
      Response response;
      response.set_kind(Response::ANSWER);
      response.set_id(request.id());
      stream->Write(response);
    }
    return grpc::Status::OK;
  }

  const std::string token_;
};

absl::Status JoinOneWhoKnows(const std::string& token) {
  const JobOptions job = {.address = FreeAddress(), .token = "sesame"};
  Impostor impostor(token);
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort(job.address, grpc::InsecureServerCredentials())
          .RegisterService(&impostor)
          .BuildAndStart();
  return CoordinatorClient::Join(job, 0).status();
}

TEST(ImpostorTest, ATaskJoinsOnlyWhoeverKnowsTheToken) {
  XL_EXPECT_OK(JoinOneWhoKnows("sesame"));
  for (const char* token : {"", "a guess"}) {
    EXPECT_TRUE(FailsWith(JoinOneWhoKnows(token), {"does not know the job token"}));
  }
}

}  // namespace
}  // namespace xla_like::coordination
