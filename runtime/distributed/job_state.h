// The coordinator's rules, apart from how messages travel.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_STATE_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_STATE_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/runtime/distributed/coordination.pb.h"

namespace xla_like::coordination {

// One call from a task.
class Attendee {
 public:
  virtual void Send(Response response) = 0;

  // Sends the last response.
  void Dismiss(const absl::Status& status);

 protected:
  ~Attendee() = default;

 private:
  friend class JobState;
  int task_ = -1;
  bool dismissed_ = false;
};

// Not thread-safe.
class JobState {
 public:
  JobState(int num_tasks, std::string fingerprint)
      : fingerprint_(std::move(fingerprint)), tasks_(num_tasks) {}

  void Handle(Attendee& from, const Request& request);
  // The attendee's call has ended, and it is about to be destroyed.
  void Disconnect(Attendee& attendee);

  const absl::Status& failure() const { return failure_; }
  // Whether every task has left, or the job has failed and every task present has hung up.
  bool over() const {
    return num_connected_ == 0 && (!failure_.ok() || num_left_ == tasks_.size());
  }
  // "tasks 1, 3 (never joined)".
  std::string DescribeRemaining() const;

 private:
  struct Task {
    Attendee* attendee = nullptr;
    bool joined = false;
    bool left = false;
  };
  struct Waiter {
    int task;
    uint64_t request_id;
    friend bool operator==(const Waiter&, const Waiter&) = default;
  };
  using Waiters = std::map<std::string, std::vector<Waiter>>;

  void Admit(Attendee& attendee, const Request& request);
  absl::Status CheckJoin(const Join& join) const;
  void Set(Waiter caller, const Entry& entry);
  void Get(Waiter caller, const std::string& key);
  void Arrive(Waiter caller, const std::string& barrier);
  void Withdraw(Waiter caller);
  void Leave(int task);
  void Fail(const absl::Status& error);

  void Answer(Waiter waiter, const absl::Status& status, const std::string& value = "");
  absl::Status Unreachable(const std::string& barrier) const;
  std::string DescribeTasks(const std::function<bool(int)>& include) const;

  std::string fingerprint_;
  std::vector<Task> tasks_;
  int num_joined_ = 0;
  int num_connected_ = 0;
  int num_left_ = 0;
  absl::Status failure_;
  std::map<std::string, std::string> values_;
  Waiters getters_;
  Waiters barriers_;
};

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_STATE_H_
