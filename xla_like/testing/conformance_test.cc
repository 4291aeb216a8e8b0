// The suite must fail a backend that is wrong, and skip what one lacks.

#include "xla_like/testing/conformance.h"

#include "xla_like/core/collectives_registry.h"
#include "xla_like/testing/conformance/suite.h"
#include "xla_like/testing/test_support.h"

namespace xla_like::test::conformance {
namespace {

// Issues an operation on a communicator that is right.
using Flaw = std::function<Future(Communicator&, Operation, CallOptions)>;

class FlawedCommunicator final : public Communicator {
 public:
  FlawedCommunicator(std::unique_ptr<Communicator> right, Flaw flaw)
      : Communicator(right->clique(), right->rank()),
        right_(std::move(right)),
        flaw_(std::move(flaw)) {}

  void Abort(const absl::Status& reason) override { right_->Abort(reason); }
  absl::Status HealthCheck() override { return right_->HealthCheck(); }
  std::vector<Liveness> RollCall() override { return right_->RollCall(); }
  std::string FlightReport() override { return right_->FlightReport(); }

 private:
  Future Start(const Operation& operation, const CallOptions& options) override {
    return flaw_(*right_, operation, options);
  }

  const std::unique_ptr<Communicator> right_;
  const Flaw flaw_;
};

class FlawedBackend final : public Collectives {
 public:
  FlawedBackend(const CollectivesOptions& options, Flaw flaw)
      : Collectives(options),
        right_(CreateCollectives("threads").value()),
        flaw_(std::move(flaw)) {}

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch&) override {
    XL_ASSIGN_OR_RETURN(Communicators all,
                        right_->CreateCommunicators(clique, ranks, CliqueId{id}));
    for (auto& each : all) each = std::make_unique<FlawedCommunicator>(std::move(each), flaw_);
    return all;
  }

  const std::unique_ptr<Collectives> right_;
  const Flaw flaw_;
};

Future NoFlaw(Communicator& right, const Operation& operation, const CallOptions& options) {
  return right.Issue(operation, options);
}

ConformanceOptions With(const Flaw& flaw) {
  return {.factory =
              [flaw](const CollectivesOptions& options) {
                return std::make_unique<FlawedBackend>(options, flaw);
              },
          .ranks_as = RanksAs::kThreadsOfAChild};
}

absl::Status Take(const ConformanceOptions& options, absl::string_view name) {
  for (const Case& test : AllCases()) {
    if (test.name == name) return ReportsOf([&] { Candidate(options).Take(test); });
  }
  return InvalidArgument("no such case");
}

// The case passes without the flaw.
void ExpectCaught(absl::string_view name, std::initializer_list<absl::string_view> parts,
                  const Flaw& flaw) {
  XL_EXPECT_OK(Take(With(NoFlaw), name));
  EXPECT_TRUE(FailsWith(Take(With(flaw), name), parts));
}

TEST(ConformanceTest, CatchesWrongElements) {
  ExpectCaught("AllReduce", {"AllReduce of 6 u32", "element 0 is"},
               [](Communicator& right, Operation operation, const CallOptions& options) {
                 operation.reduction = ReductionKind::kMax;
                 return right.Issue(operation, options);
               });
}

TEST(ConformanceTest, CatchesAWritePastTheEnd) {
  ExpectCaught("AllGather", {"memory outside it was written"},
               [](Communicator& right, const Operation& operation, const CallOptions& options) {
                 operation.recv.data()[operation.recv.extent()] = std::byte{0};
                 return right.Issue(operation, options);
               });
}

TEST(ConformanceTest, CatchesStridesThatAreIgnored) {
  ExpectCaught("StridedBuffers", {"runs", "element"},
               [](Communicator& right, Operation operation, const CallOptions& options) {
                 operation.send = {operation.send.data(), operation.send.bytes()};
                 return right.Issue(operation, options);
               });
}

TEST(ConformanceTest, CatchesABarrierThatDoesNotWait) {
  ExpectCaught("IssuingDoesNotWaitAndABarrierDoes", {"!passed_too_soon"},
               [](Communicator& right, const Operation& operation, const CallOptions& options) {
                 const Future future = right.Issue(operation, options);
                 return operation.kind == OperationKind::kBarrier ? Future() : future;
               });
}

TEST(ConformanceTest, CatchesLabelsThatAreNotCompared) {
  ExpectCaught("DifferentTypesReductionsKindsRootsAndLabelsAreShown", {"expected an error"},
               [](Communicator& right, const Operation& operation, const CallOptions&) {
                 return right.Issue(operation);
               });
}

TEST(ConformanceTest, OutlivesABackendThatHangs) {
  ConformanceOptions options = With([](Communicator&, const Operation&, const CallOptions&) {
    return (new Promise(Promise::Create()))->future();
  });
  options.timeout = absl::Milliseconds(40);
  options.max_ranks = 1;
  EXPECT_TRUE(FailsWith(Take(options, "Broadcast"), {": failure", "time limit"}));
}

TEST(ConformanceTest, SkipsWhatIsLackingAndKeepsClearOfIt) {
  ConformanceOptions options =
      With([](Communicator& right, const Operation& operation, const CallOptions& call) {
        if (IsPointToPoint(operation.kind)) right.Abort(Unimplemented("no messages"));
        return right.Issue(operation, call);
      });
  EXPECT_TRUE(FailsWith(Take(options, "SmallCounts/2"), {"no messages"}));
  options.lacks = {Ability::kSendRecv};
  options.max_ranks = 4;
  XL_EXPECT_OK(Take(options, "SmallCounts/2"));
  EXPECT_TRUE(FailsWith(Take(options, "SendRecv"), {": skipped", "lacks Ability::kSendRecv"}));
  EXPECT_TRUE(FailsWith(Take(options, "SmallCounts/5"), {": skipped", "max_ranks"}));
}

}  // namespace
}  // namespace xla_like::test::conformance
