// One process's part in a job, from meeting the others to taking its leave:
//
//   XL_ASSIGN_OR_RETURN(const TaskOptions task, DiscoverTask());
//   XL_ASSIGN_OR_RETURN(const auto member, JobMember::Join(task));
//   XL_ASSIGN_OR_RETURN(const auto backend, CreateCollectives("auto",
//   member->collectives_options()));
//   ...
//   return member->Finish();

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_MEMBER_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_MEMBER_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/core/collectives.h"
#include "xla_like/runtime/distributed/coordinator.h"
#include "xla_like/runtime/distributed/coordinator_client.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like {

// An error, which lists the real ones, unless `name` is empty or an interface of this host.
absl::Status CheckInterface(const std::string& name);

// It starts threads, so fork first.
class JobMember {
 public:
  // Task 0 starts the coordinator. Returns once every task has joined.
  static absl::StatusOr<std::unique_ptr<JobMember>> Join(const TaskOptions& task);
  // In place of Join, for a task that cannot take part. It spends a few seconds at most on telling
  // the others, who would otherwise wait for it.
  static void Decline(const TaskOptions& task, const absl::Status& error);

  // Leaves, without waiting for the others.
  ~JobMember();

  RankRange ranks() const { return ranks_; }
  // With the store, address, token, location, timeout and GPU filled in.
  const CollectivesOptions& collectives_options() const { return collectives_options_; }
  CoordinatorClient& client() const { return *client_; }
  // The ranks of a machine that are allowed the same `cpus` divide them. This is the share of
  // `rank`.
  std::span<const int> ShareOfCpus(std::span<const int> cpus, int rank) const;

  // Tells the other tasks. The process may exit next.
  void Fail(const absl::Status& error);
  // Waits until every task has finished, and leaves. After OutliveFailures on the store, only the
  // tasks that remain count.
  absl::Status Finish();

 private:
  JobMember() = default;
  absl::Status Connect(const TaskOptions& task);
  absl::Status Settle(const TaskOptions& task);

  std::unique_ptr<Coordinator> coordinator_;
  std::shared_ptr<CoordinatorClient> client_;
  CollectivesOptions collectives_options_;
  RankRange ranks_;
  int ranks_before_on_cpus_ = 0;
  int ranks_on_cpus_ = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_MEMBER_H_
