#include "xla_like/runtime/distributed/job_member.h"

#include <future>

#include "xla_like/core/test_support.h"
#include "xla_like/runtime/distributed/discovery.h"

namespace xla_like {
namespace {

using Member = absl::StatusOr<std::unique_ptr<JobMember>>;

class JobMemberTest : public testing::Test {
 protected:
  std::future<Member> Join(int id) const {
    return std::async(std::launch::async, JobMember::Join, TaskOptions{job_, id});
  }

  JobOptions job_ = {.address = UniqueUnixAddress().value(),
                     .num_tasks = 2,
                     .num_ranks = 5,
                     .token = "",
                     .timeout = absl::Seconds(30)};
};

TEST_F(JobMemberTest, TasksOnOneHostShareASecretAndDivideItsCpus) {
  std::future<Member> joining = Join(1);
  XL_ASSERT_OK_AND_ASSIGN(const auto first, Join(0).get());
  XL_ASSERT_OK_AND_ASSIGN(const auto second, joining.get());
  const CollectivesOptions& options = second->collectives_options();
  EXPECT_EQ(options.address, "127.0.0.1");
  EXPECT_GE(options.token.size(), 32);
  EXPECT_EQ(options.token, first->collectives_options().token);
  EXPECT_EQ(second->ranks().ToString(), "ranks 2-4");
  EXPECT_EQ(options.gpu, 2);
  const std::vector<int> cpus = {0, 1, 2, 3, 4};
  EXPECT_EQ(second->ShareOfCpus(cpus, 3).front(), 3);
  // The limits that users are promised.
  EXPECT_EQ(options.warn_after, absl::Seconds(10));
  EXPECT_EQ(options.silence_limit, absl::Seconds(15));
  std::future<absl::Status> finishing =
      std::async(std::launch::async, &JobMember::Finish, second.get());
  XL_EXPECT_OK(first->Finish());
  XL_EXPECT_OK(finishing.get());
}

TEST_F(JobMemberTest, ATaskThatDeclinesTellsTheOther) {
  for (const int id : {0, 1}) {
    std::future<Member> other = Join(1 - id);
    JobMember::Decline({job_, id}, absl::NotFoundError("no data"));
    EXPECT_TRUE(
        FailsWith(other.get().status(), {absl::StrCat("task ", id, " cannot start: no data")}));
  }
}

}  // namespace
}  // namespace xla_like
