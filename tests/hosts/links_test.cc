// The tcp and gloo backends beyond loopback, with no coordinator.

#include <atomic>

#include "xla_like/testing/conformance/trial.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like::test {
namespace {

class LinksTest : public testing::TestWithParam<const char*> {
 protected:
  // Ranks are dealt to the hosts in turn.
  static Job JobOn(const Hosts& hosts, int num_ranks,
                   const std::function<void(int rank, CollectivesOptions&)>& adjust) {
    return {.backend = GetParam(),
            .num_ranks = num_ranks,
            .prepare_process = [&hosts, adjust](int rank, CollectivesOptions& options) {
              absl::Status placed = hosts.Place(rank % hosts.count(), options);
              adjust(rank, options);
              return placed;
            }};
  }
};

TEST_P(LinksTest, EveryOperationWorksInBothFamilies) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 3});
  for (const auto address_of : {Hosts::Ipv4, Hosts::Ipv6}) {
    const Job job = JobOn(*hosts, 4, [&](int rank, CollectivesOptions& options) {
      options.address = address_of(rank % 3);
    });
    XL_EXPECT_OK(RunJob(job, [](Rank& rank) {
      for (int form = 0; form < kNumForms; ++form) {
        for (int count : {3, 70'000}) {
          XL_RETURN_IF_ERROR(RunTrial(rank, {static_cast<Form>(form), count, form}));
        }
      }
      return absl::OkStatus();
    }));
  }
}

TEST_P(LinksTest, ARankWithAnotherTokenIsRefused) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 2});
  const Job job = JobOn(*hosts, 2, [](int rank, CollectivesOptions& options) {
    options.token = absl::StrCat("token ", rank);
  });
  for (const absl::Status& result : RunRanks(job, [](Rank&) { return absl::OkStatus(); })) {
    EXPECT_TRUE(FailsWith(result, {"another job token"}));
  }
}

TEST_P(LinksTest, AHostThatIsCutOffIsNamed) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 3});
  const auto connected = SharedByAllRanks<std::atomic<int>>();
  const Job job = JobOn(*hosts, 3, [](int, CollectivesOptions& options) {
    options.silence_limit = absl::Seconds(2);
  });
  const std::vector<absl::Status> results = RunRanks(job, [&](Rank& rank) {
    ++*connected;
    if (rank.index == 2) {
      XL_RETURN_IF_ERROR(WaitUntil([&] { return *connected == 3; }));
      XL_RETURN_IF_ERROR(hosts->CutOff(2));
    }
    return RunTrial(rank, {Form::kAllReduce, 1'000'000});
  });
  for (int survivor : {0, 1}) EXPECT_TRUE(FailsWith(results[survivor], {"rank 2", "cut off"}));
  EXPECT_TRUE(FailsWith(results[2], {"cut off"}));
}

INSTANTIATE_TEST_SUITE_P(, LinksTest, testing::Values("tcp", "gloo"));

}  // namespace
}  // namespace xla_like::test
