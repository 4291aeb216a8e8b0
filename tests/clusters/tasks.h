// The tasks of a job, each a command of its own.

#ifndef XLA_LIKE_TESTS_CLUSTERS_TASKS_H_
#define XLA_LIKE_TESTS_CLUSTERS_TASKS_H_

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/runtime/distributed/coordinator_client.h"
#include "xla_like/tests/command_process.h"
#include "xla_like/tests/hosts/test_support.h"
#include "xla_like/tests/modules.h"

namespace xla_like {

using Task = std::unique_ptr<CommandProcess>;

// With it, a warning comes after 1 s, and silence counts after 1.5 s.
inline constexpr char kFastBeats[] = "--heartbeat=100ms";

// As if the command had printed nothing before its last message.
inline Ending LastMessage(Ending ending) {
  ending.err.erase(0, ending.err.rfind("xla_like: "));
  return ending;
}

class JobTest : public testing::Test {
 protected:
  JobTest() { setenv("XLA_LIKE_TOKEN", Hosts::kToken, /*overwrite=*/1); }
  ~JobTest() override { unsetenv("XLA_LIKE_TOKEN"); }

  // On the host of the same number, if there are hosts.
  Task Start(int id, const Arguments& extra = {}) const {
    Arguments arguments = {"run",       "-",      "--task_id",   absl::StrCat(id),
                           "--address", address_, "--num_nodes", absl::StrCat(num_tasks_)};
    arguments.insert(arguments.end(), extra.begin(), extra.end());
    Task task;
    OnHost(id, [&] { task = std::make_unique<CommandProcess>(arguments, module_); });
    return task;
  }

  std::vector<Task> StartAll(const Arguments& extra = {}) const {
    std::vector<Task> tasks(num_tasks_);
    for (int id = 0; id < num_tasks_; ++id) tasks[id] = Start(id, extra);
    return tasks;
  }

  void AwaitJoined(int count) const {
    OnHost(0, [&] {
      for (const absl::Time end = absl::Now() + absl::Minutes(1); CountJoined() < count;) {
        ASSERT_LT(absl::Now(), end);
        absl::SleepFor(absl::Milliseconds(10));
      }
    });
  }

  std::unique_ptr<Hosts> hosts_;
  std::string address_ = FreeAddress();
  int num_tasks_ = 3;
  std::string module_ = kSumModule;

 private:
  void OnHost(int host, const std::function<void()>& body) const {
    if (hosts_ == nullptr) return body();
    XL_EXPECT_OK(hosts_->Visit(host % hosts_->count(), [&] {
      body();
      return absl::OkStatus();
    }));
  }

  int64_t CountJoined() const {
    const auto observer = CoordinatorClient::Observe({.address = address_});
    if (!observer.ok()) return 0;
    return std::ranges::count((*observer)->ListTasks().value_or(std::vector<TaskState>()),
                              TaskState::kPresent, &TaskState::presence);
  }
};

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_CLUSTERS_TASKS_H_
