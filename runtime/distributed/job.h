// What the processes of one job must agree on in order to meet.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "xla_like/core/collectives.h"

namespace xla_like {

// Consecutive ranks.
struct RankRange {
  int first = 0;
  int count = 0;

  // The block of `task`, when `num_tasks` divide `num_ranks` among them.
  static RankRange OfTask(int task, int num_tasks, int num_ranks);
  // "rank 2" or "ranks 0-3".
  std::string ToString() const;
};

// A wait for another task draws a warning after this many heartbeats.
inline constexpr int kBeatsBeforeWarning = 10;
// Whoever has missed this many counts as frozen or cut off.
inline constexpr int kSilentBeats = 15;

// The value of XLA_LIKE_TOKEN, or empty.
std::string JobTokenFromEnvironment();

struct JobOptions {
  // The coordinator's "HOST:PORT" or "[IPV6]:PORT"; with port 0, it picks a free one. "@NAME" is a
  // Unix socket with no file, which only the same user on the same host may use.
  std::string address = "127.0.0.1:0";
  int num_tasks = 1;
  // The job's devices, which the tasks hold in blocks. 0: one each.
  int num_ranks = 0;
  // Describes the program and the settings. A task whose text differs from the coordinator's is
  // refused, with a message that shows both, and so is the job.
  std::string fingerprint;
  // Tells this job from an earlier one at the same address, whose tasks are refused without harm.
  std::string job_id;
  // Counts the jobs that the same tasks run one after another.
  int round = 0;
  // A secret that the tasks share. Any address beyond loopback needs one.
  std::string token = JobTokenFromEnvironment();
  // Holds ca.crt, tls.crt and tls.key, to encrypt the connections to the coordinator. Empty: no
  // TLS.
  std::string tls_folder;
  // Whether the coordinator's host may get its name only later, as a Kubernetes pod does.
  bool await_name = false;
  // For joining, and for every request that does not give its own.
  absl::Duration timeout = absl::Minutes(5);
  // How often the tasks and the coordinator show that they live. All must have the same.
  absl::Duration heartbeat = absl::Seconds(1);
  // It must neither wait nor call the client.
  std::function<void(absl::string_view)> warn = WarnOnStandardError;

  int RankCount() const { return num_ranks == 0 ? num_tasks : num_ranks; }
  bool has_unix_address() const { return address.starts_with('@'); }
};

// What differs from task to task.
struct TaskOptions {
  JobOptions job;
  int id = 0;
  // Where peers on other hosts reach this task. Empty: the one that routes to the coordinator.
  std::string interface;
  // The groups of hosts that hold this one, outermost first.
  std::vector<std::string> location;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_H_
